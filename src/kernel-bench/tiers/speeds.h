// Times one kind of page in one tier, placed by libplace.so's back ends.
#pragma once

#include "kernel-bench/settings.h"
#include "kernel-bench/tiers/order.h"

namespace tierwise::bench {

struct Placing {
  bool binds = false;  // not needed on a machine with one tier, where mbind may be forbidden
  bool on_huge_pages = false;
};

// Adds what it measures to `study`, under the name `subject`. Gives nothing if the pages were not
// where they should be, or too few to outgrow the caches, or if others had the CPUs. Throws Error.
std::optional<Speeds> measure_speeds(const Candidate& candidate, Placing placing,
                                     const std::string& subject, const Settings& settings,
                                     Study& study);

}  // namespace tierwise::bench
