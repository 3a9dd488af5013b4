#include <memory>
#include <string>
#include <vector>

namespace shop {
int opened = 3;
struct Base {
    int id = 7;
};
struct Cart : Base {
    std::vector<int> prices{10, 20};
    std::string owner = "someone with a long name";
    int total(const int &discount) const {
        int sum = prices[0] + prices[1];
        return sum - discount - opened; // method
    }
};
}

int main() {
    auto cart = std::make_unique<shop::Cart>();
    auto shared = std::make_shared<long>(9);
    int discount = 4;
    return cart->total(discount) != 23;
}
