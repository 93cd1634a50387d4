// The `ibs` source: which event to open on an AMD CPU. These functions throw Error.
#pragma once

#include "sampling/address_event.h"
#include "sampling/machine.h"

namespace tierwise::sampling {

Recipe ibs_recipe(const Machine& machine, Goal goal);

// For terms of ibs_op that the user chose.
Recipe ibs_recipe(const Machine& machine, const std::string& terms);

// Samples instruction fetches, which have no data address: only to rate the sampler by.
Event ibs_fetch_event(const Machine& machine);

// Counts the fetches that hit the first instruction TLB, which in a small loop are all of them.
perf_event_attr fetch_counter(const Machine& machine);

// From Zen 4. Before, so few samples are misses that the timer makes a better profile.
bool ibs_picks_misses(const Machine& machine);

}  // namespace tierwise::sampling
