// Two threads find shortest paths in one graph, with the standard library's vectors and heap.
#include <cstdio>
#include <queue>
#include <thread>
#include <vector>

#include "kernel.h"

constexpr int NODES = 4000, DEGREE = 8, SOURCES = 30 * SCALE;

struct Edge {
    int to, length;
};

static long farthest(const std::vector<std::vector<Edge>> &graph, int source) {
    std::vector<long> distances(NODES, -1);
    std::priority_queue<std::pair<long, long>> frontier;
    long last = 0;
    for (frontier.push({0, source}); !frontier.empty();) {
        auto [negated, node] = frontier.top();
        frontier.pop();
        if (distances[node] >= 0)
            continue;
        distances[node] = last = -negated;
        for (Edge edge : graph[node])
            if (distances[edge.to] < 0)
                frontier.push({negated - edge.length, edge.to});
    }
    return last;
}

int main() {
    std::vector<std::vector<Edge>> graph(NODES);
    unsigned state = 1;
    auto random = [&](int bound) { return int((state = state * 1103515245 + 12345) >> 8) % bound; };
    for (auto &edges : graph)
        for (int i = 0; i < DEGREE; i++)
            edges.push_back({random(NODES), 1 + random(100)});
    long sums[2] = {};
    auto search = [&](int half) {
        for (int i = 0; i < SOURCES; i++) {
            note_progress(half + i);
            sums[half] += farthest(graph, (2 * i + half) % NODES);
        }
    };
    std::thread first(search, 0), second(search, 1);
    first.join();
    second.join();
    std::printf("%ld %ld\n", sums[0], sums[1]);
}
