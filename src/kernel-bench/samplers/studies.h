// The studies of a sampler. docs/bench.md gives each one's kernel, truth and bounds.
#pragma once

#include <span>

#include "kernel-bench/samplers/rating.h"

namespace tierwise::bench {

// counting.cpp
void rate_accuracy(Rating& rating);
void rate_intervals(Rating& rating);
void rate_stability(Rating& rating);
void rate_threads(Rating& rating);
void rate_several_events(Rating& rating);
void rate_modes(Rating& rating);
// attribution.cpp
void rate_bias(Rating& rating);
void rate_addresses(Rating& rating);
void rate_sharing(Rating& rating);
// overhead.cpp
void rate_time_overhead(Rating& rating);
void rate_memory_overhead(Rating& rating);

struct SamplerStudy {
  std::string_view name;
  const char* question;
  void (*rate)(Rating& rating);
};

inline constexpr std::array<SamplerStudy, 11> sampler_studies{{
    {"accuracy", "Are there as many samples as the events call for?", rate_accuracy},
    {"interval", "Does that hold at short and long periods?", rate_intervals},
    {"stability", "Does it hold from run to run?", rate_stability},
    {"threads", "Does it hold on many threads?", rate_threads},
    {"bias", "Do four equal loads get all the samples, in equal parts?", rate_bias},
    {"addresses", "Do samples name the right object and address?", rate_addresses},
    {"time", "What does sampling cost the program in time?", rate_time_overhead},
    {"memory", "What does it cost in memory?", rate_memory_overhead},
    {"events", "Do several events at once keep their samples?", rate_several_events},
    {"modes", "Are user mode and kernel mode told apart?", rate_modes},
    {"sharing", "Do addresses show how much threads communicate?", rate_sharing},
}};

// On each of the instruments that the machine has.
Study run_study(const SamplerStudy& kind, std::span<const Instrument> instruments,
                const Settings& settings, const Observer& observer);

}  // namespace tierwise::bench
