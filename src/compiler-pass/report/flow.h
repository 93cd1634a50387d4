#pragma once

#include <span>

#include "compiler-pass/shape.h"

namespace tierwise::regions {

struct Flow {
  std::vector<std::uint64_t> runs;  // of each node
  double added = 0;                 // instructions of ours on the edges
};

// `counters` goes by the counters' numbers. Those of code that is still running are behind by
// different amounts; what would then be negative is 0.
Flow solve_flow(const Shape& shape, std::span<const std::uint64_t> counters);

}  // namespace tierwise::regions
