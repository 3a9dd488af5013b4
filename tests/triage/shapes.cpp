// A race inside a container and one on a vptr. Run `record` after an edit.
#include <thread>
#include <unistd.h>
#include <vector>

struct Shape {
    virtual int corners() { return 0; }
    virtual ~Shape() { usleep(1); }
};

struct Square : Shape {
    int corners() override { return 4; }
};

std::vector<int> counts;

int main() {
    Shape *shape = new Square;
    counts.reserve(2);
    std::thread counter([=] { counts.push_back(shape->corners()); });
    usleep(100000);
    bool is_late = counts.empty();
    shape->~Shape();
    counter.join();
    return is_late + counts[0];
}
