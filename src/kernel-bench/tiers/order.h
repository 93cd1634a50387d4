// Turns measured speeds into a tiers file. A difference that noise could make settles nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernel-bench/results.h"
#include "machine/discover.h"

namespace tierwise::bench {

struct Speeds {
  Series bandwidth;  // in bytes a second, on all `threads`
  unsigned threads = 1;
  Series latency;  // these three in nanoseconds
  Series load_cost;
  Series store_cost;
};

struct Candidate {
  plan::Tier tier;
  std::vector<unsigned> cpus;    // near to it, whether or not we may use them
  std::optional<Speeds> speeds;  // none unless they can be trusted
};

struct Ordering {
  std::vector<plan::Tier> tiers;  // empty if nothing settles it
  std::string note;               // on where the order and the speeds come from
};

// Memory that is near to no CPU is as near to one as to another.
std::vector<unsigned> cpus_near(const plan::Tier& tier,
                                const std::vector<machine::MemoryNode>& nodes);

// For tiers in the order that discovery gave.
Ordering confirm_order(std::vector<Candidate> candidates);

// Where the machine does not say. The first is the default memory; the others are single nodes,
// which get their names here, and share a tier if they measure alike.
Ordering settle_order(std::vector<Candidate> candidates);

}  // namespace tierwise::bench
