// A source of samples, set to one event whose true count the kernels know.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "kernel-bench/samplers/subject.h"
#include "sampling/isa.h"
#include "sampling/machine.h"
#include "sampling/recipe.h"

namespace tierwise::bench {

enum class Counts : std::uint8_t {
  time,
  instructions,
  operations,  // as many, but those that access memory have an address
  fetches,
  loads,
  misses,  // the loads that have the instrument's Effect
};

struct CountedEvent {
  sampling::Event event;
  double in_mixture = 0;  // for each iteration of that kernel
};

struct Instrument {
  std::string name;
  std::string truth;
  Counts counts = Counts::time;
  Effect effect = Effect::cache_miss;
  std::string traced_as;  // libtrace.so's name for the source, if it has one
  std::string absence;    // why this machine lacks it

  std::optional<sampling::Event> event;      // none if only libtrace.so can take the samples
  std::array<std::uint64_t, 3> periods{};    // short, usual and long
  sampling::Skid skid{};                     // that the decoder takes, for samples with registers
  std::optional<perf_event_attr> reference;  // counts the truth, where the code does not show it
  std::vector<CountedEvent> mixture;         // different events to sample at once
  bool picks_from_all = false;  // its samples are a random part of those of a commoner event

  [[nodiscard]] bool is_exact() const { return effect != Effect::cache_miss; }
  [[nodiscard]] std::uint64_t usual_period() const { return periods[1]; }
};

// Every one that the bench knows, whether or not this machine has it.
std::vector<Instrument> find_instruments(const sampling::Machine& machine);

}  // namespace tierwise::bench
