// What a run found, as plain data. The text, CSV and JSON are made from this alone.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "plan/tiers.h"

namespace tierwise::bench {

// One value for each run; never empty.
using Series = std::vector<double>;

inline double mean(const Series& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

inline std::optional<double> deviation(const Series& values) {
  if (values.size() < 2) return std::nullopt;
  double squares = 0;
  for (const double centre = mean(values); const double value : values)
    squares += (value - centre) * (value - centre);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

// The truth, where it is known, and the bounds for the mean, where it is judged.
struct Target {
  std::optional<double> expected;
  std::optional<double> lowest;
  std::optional<double> highest;
};

inline Target around(double truth, double slack) { return {truth, truth - slack, truth + slack}; }

enum class Verdict : std::uint8_t { none, pass, unclear, fail };

struct Measurement {
  std::string subject;  // a source or a tier
  std::string setting;
  std::string metric;
  std::string unit;
  Series values;
  Target target;

  // Unclear from one standard error inside a bound to two outside.
  [[nodiscard]] Verdict verdict() const {
    if (!target.lowest && !target.highest) return Verdict::none;
    const double value = mean(values);
    const double excess = std::max(target.lowest.value_or(-HUGE_VAL) - value,
                                   value - target.highest.value_or(HUGE_VAL));
    const double error = deviation(values).value_or(0) / std::sqrt(values.size());
    if (excess <= -error) return Verdict::pass;
    return excess < 2 * error ? Verdict::unclear : Verdict::fail;
  }
};

// What cannot run here, or would mean nothing.
struct Omission {
  std::string subject;
  std::string setting;  // empty for all
  std::string reason;
};

struct Study {
  std::string name;
  std::string question;
  std::vector<Measurement> measurements;
  std::vector<Omission> omissions;
  std::vector<std::string> notes;
};

struct SourceEntry {
  std::string name;
  std::string truth;    // what its samples are compared with
  std::string absence;  // why it runs in no study; empty if it does
};

struct Host {
  std::string cpu;
  std::uint64_t cpus = 0;  // that we may use
  std::uint64_t last_cache_bytes = 0;
  std::uint64_t memory_bytes = 0;
  std::uint64_t free_bytes = 0;  // within the cgroup's limit
  std::string kernel;
  std::uint64_t ticks_per_second = 0;
  std::string huge_pages;
  std::string perf_event_paranoid;
};

struct Results {
  Host host;
  std::vector<SourceEntry> sources;
  std::vector<Study> studies;
  std::vector<plan::Tier> tiers;  // fastest first; empty if their order is not settled
  double seconds = 0;

  [[nodiscard]] std::size_t count(Verdict verdict) const {
    std::size_t found = 0;
    for (const Study& study : studies)
      found += std::ranges::count(study.measurements, verdict, &Measurement::verdict);
    return found;
  }
};

}  // namespace tierwise::bench
