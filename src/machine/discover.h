// Finds the machine's memory tiers. hwloc is slow to start, so preloaded libraries never link this.
#pragma once

#include <vector>

#include "plan/tiers.h"

namespace tierwise::machine {

// The tiers that this process may use, fastest first, named hbm, dram, cxl and pmem. A lone tier
// gets the hugepages back end. Throws Error if the machine does not say which memory is faster.
std::vector<plan::Tier> discover_tiers();

struct MemoryNode {
  std::uint32_t number = 0;
  std::uint64_t capacity = 0;
  std::vector<unsigned> near_cpus;
};

// The nodes that those tiers are made of, whether or not their order is known. Throws Error.
std::vector<MemoryNode> discover_nodes();

}  // namespace tierwise::machine
