#include "compiler-pass/report/flow.h"

#include <algorithm>

namespace tierwise::regions {

// Plucks the tree's leaves: a node with one unknown edge gives that edge its balance.
Flow solve_flow(const Shape& shape, std::span<const std::uint64_t> counters) {
  struct Node {
    std::uint64_t surplus = 0;  // in less out, modulo 2^64
    std::size_t unknown_count = 0;
    std::size_t unknown_sum = 0;  // of the edges' indices, so that of the last one
  };
  std::vector<Node> nodes(shape.nodes);
  std::vector<std::uint64_t> passages(shape.edges.size());
  const auto settle = [&](std::size_t index, std::uint64_t count) {
    passages[index] = count;
    nodes[shape.edges[index].from].surplus -= count;
    nodes[shape.edges[index].to].surplus += count;
  };
  for (std::size_t index = 0; index < shape.edges.size(); ++index) {
    const Shape::Edge& edge = shape.edges[index];
    if (edge.counter != no_counter) {
      settle(index, counters[edge.counter] / edge.scale);
      continue;
    }
    for (const std::uint64_t end : {edge.from, edge.to}) {
      ++nodes[end].unknown_count;
      nodes[end].unknown_sum += index;
    }
  }
  for (std::uint64_t start = outside + 1; start < shape.nodes; ++start) {
    for (std::uint64_t leaf = start; leaf != outside && nodes[leaf].unknown_count == 1;) {
      const std::size_t index = nodes[leaf].unknown_sum;
      const Shape::Edge& edge = shape.edges[index];
      settle(index, edge.from == leaf ? nodes[leaf].surplus : -nodes[leaf].surplus);
      for (const std::uint64_t end : {edge.from, edge.to}) {
        --nodes[end].unknown_count;
        nodes[end].unknown_sum -= index;
      }
      leaf = edge.from == leaf ? edge.to : edge.from;
    }
  }

  Flow flow{std::vector<std::uint64_t>(shape.nodes)};
  for (std::size_t index = 0; index < shape.edges.size(); ++index) {
    const std::int64_t count =
        std::max<std::int64_t>(static_cast<std::int64_t>(passages[index]), 0);
    flow.runs[shape.edges[index].to] += count;
    flow.added += static_cast<double>(count) * static_cast<double>(shape.edges[index].added);
  }
  return flow;
}

}  // namespace tierwise::regions
