// The kernel's memory policies, through libnuma.
#pragma once

#include <numa.h>
#include <numaif.h>

#include <algorithm>
#include <array>
#include <climits>
#include <span>
#include <vector>

#include "backends/library.h"
#include "plan/tiers.h"

namespace tierwise::backends {

struct NodeMask {
  static constexpr std::size_t word_bits = sizeof(long) * CHAR_BIT;
  static constexpr unsigned long max_node = plan::max_nodes + 1;  // as the kernel counts

  std::array<unsigned long, plan::max_nodes / word_bits> words{};

  static NodeMask of(std::span<const std::uint32_t> nodes) {
    NodeMask mask;
    for (const std::uint32_t node : nodes) mask.words[node / word_bits] |= 1UL << node % word_bits;
    return mask;
  }
  [[nodiscard]] bool has(std::uint32_t node) const {
    return (words[node / word_bits] >> node % word_bits & 1) != 0;
  }
  [[nodiscard]] std::vector<std::uint32_t> list() const {
    std::vector<std::uint32_t> nodes;
    for (std::uint32_t node = 0; node < plan::max_nodes; ++node) {
      if (has(node)) nodes.push_back(node);
    }
    return nodes;
  }
  NodeMask operator&(NodeMask other) const {
    std::ranges::transform(words, other.words, other.words.begin(), std::bit_and());
    return other;
  }
  [[nodiscard]] bool within(const NodeMask& other) const { return (*this & other) == *this; }
  [[nodiscard]] bool empty() const { return *this == NodeMask{}; }
  bool operator==(const NodeMask&) const = default;
};

struct Policy {
  // Older headers lack these.
  static constexpr int preferred_many = 5;       // since Linux 5.15
  static constexpr int weighted_interleave = 6;  // since Linux 6.9
  static constexpr int relative_nodes = 1 << 14;
  static constexpr int first_flag = 1 << 13;

  int mode = MPOL_DEFAULT;  // with its flags
  NodeMask nodes;

  [[nodiscard]] int plain_mode() const { return mode % first_flag; }
  [[nodiscard]] bool interleaves() const {
    return plain_mode() == MPOL_INTERLEAVE || plain_mode() == weighted_interleave;
  }
  // Those of `wanted` that its owner would let pages have. Relative numbers are not nodes.
  [[nodiscard]] NodeMask permitted(const NodeMask& wanted) const {
    if (nodes.empty()) return wanted;
    return (mode & relative_nodes) != 0 ? NodeMask{} : wanted & nodes;
  }
  bool operator==(const Policy&) const = default;
};

class Numa {
 public:
  [[nodiscard]] Policy policy_of_thread() const { return ask(0, 0); }
  // The default also stands for a page that is not mapped.
  [[nodiscard]] Policy policy_at(std::uintptr_t page) const { return ask(page, MPOL_F_ADDR); }
  // Empty if the kernel does not say.
  [[nodiscard]] NodeMask cpuset() const { return ask(0, MPOL_F_MEMS_ALLOWED).nodes; }

  [[nodiscard]] bool set_policy(Range range, const Policy& policy, unsigned flags = 0) const {
    return mbind_(reinterpret_cast<void*>(range.begin), range.size(), policy.mode,
                  policy.nodes.words.data(), NodeMask::max_node, flags) == 0;
  }

  // Without `targets`, it only notes where the pages are.
  bool move_pages(std::span<void*> pages, const int* targets, int* nodes) const {
    return move_pages_(0, pages.size(), pages.data(), targets, nodes, 0) == 0;
  }

  // The first call allocates.
  [[nodiscard]] int distance(std::uint32_t from, std::uint32_t to) const {
    return distance_(static_cast<int>(from), static_cast<int>(to));
  }
  [[nodiscard]] std::uint32_t nearest(std::span<const std::uint32_t> nodes,
                                      std::uint32_t from) const {
    return std::ranges::min(nodes, {}, [&](std::uint32_t node) { return distance(from, node); });
  }

 private:
  [[nodiscard]] Policy ask(std::uintptr_t address, unsigned flags) const {
    Policy policy;
    const long status = get_mempolicy_(&policy.mode, policy.nodes.words.data(), NodeMask::max_node,
                                       reinterpret_cast<void*>(address), flags);
    return status == 0 ? policy : Policy{};
  }

  Library library_{"libnuma.so.1"};
  decltype(mbind)* mbind_ = library_.find<decltype(mbind)>("mbind");
  decltype(get_mempolicy)* get_mempolicy_ = library_.find<decltype(get_mempolicy)>("get_mempolicy");
  decltype(::move_pages)* move_pages_ = library_.find<decltype(::move_pages)>("move_pages");
  decltype(numa_distance)* distance_ = library_.find<decltype(numa_distance)>("numa_distance");
};

}  // namespace tierwise::backends
