// What one thread did in one region within one chain of regions, without those nested in it.
#pragma once

#include "compiler-pass/report/report.h"

namespace tierwise::regions {

struct NodeSummary {
  const NodeRecord* record = nullptr;
  const NodeSummary* parent = nullptr;
  double scale = 1;  // from the counted executions to all
  // These are for the counted executions alone.
  Work work;
  Blocks blocks;
  std::map<FunctionName, double> unfollowed_calls;
  double added_instructions = 0;
  // These are for all that the thread saw, which for a worker is the counted ones.
  double seconds = 0;
  double corrected_seconds = 0;
  bool is_unfinished = false;
  std::uint64_t first = 0;  // since 1970
  std::uint64_t last = 0;

  [[nodiscard]] bool is_worker() const { return record->region == 0; }
  // A forked child's file has its parent's nodes too.
  [[nodiscard]] bool is_idle() const { return first == 0 && blocks.empty(); }
};

// By the nodes' offsets.
std::map<std::uint64_t, NodeSummary> summarise_nodes(const Recording& recording);

}  // namespace tierwise::regions
