// Keeps pages that change tier on their side of the machine: with the socket or cluster whose
// thread touched them. mbind alone would bring them all to the thread that happens to call it.
#pragma once

#include "backends/policies.h"

namespace tierwise::backends {

class Sides {
 public:
  Sides(const Numa& numa, const NodeMask& tier);

  // Moves into the tier the pages of other sides than the caller's. The rest is for mbind.
  void enter(Range range);
  // Moves the tier's pages to their sides' own memory. False if that too is left for mbind.
  bool leave(Range range);

 private:
  [[nodiscard]] std::uint32_t side_of(std::uint32_t node) const;
  bool locate(Range range);
  bool move(Range range, auto target_of);

  const Numa& numa_;
  NodeMask tier_;
  std::vector<std::uint32_t> tier_nodes_;
  std::vector<std::uint32_t> sides_;  // the nodes with CPUs and memory, if there are several
  // For one batch. The program's threads may have tiny stacks.
  std::vector<unsigned char> resident_;
  std::vector<void*> pages_;
  std::vector<int> nodes_;
  std::vector<int> targets_;
  std::vector<std::pair<int, void*>> moves_;
};

}  // namespace tierwise::backends
