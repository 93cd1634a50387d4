// The `pebs` source: which events to open on an Intel CPU. These functions throw Error.
#pragma once

#include "sampling/address_event.h"
#include "sampling/libpfm.h"
#include "sampling/machine.h"

namespace tierwise::sampling {

Recipe pebs_recipe(const Machine& machine, Goal goal, const Encoder& encode);

// For an event that the user named, encoded for each kind of core that has it.
Recipe pebs_recipe(const Machine& machine, const std::string& name,
                   const std::vector<perf_event_attr>& encodings);

// Events whose true counts follow from a program's text, to rate the sampler by.
enum class Retired : std::uint8_t {
  instructions,
  loads,
  l1_misses,
  stores,
  branches,
  taken_branches,
  returns,
  locked_loads,
};

// Of a hybrid CPU, it samples the performance cores only.
Event retired_event(const Machine& machine, Retired kind);

}  // namespace tierwise::sampling
