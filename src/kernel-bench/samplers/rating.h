// What the studies of a sampler share: sizing a trial, repeating it, and noting the outcome.
#pragma once

#include <limits>

#include "kernel-bench/results.h"
#include "kernel-bench/samplers/observe.h"
#include "kernel-bench/settings.h"

namespace tierwise::bench {

using Observer = std::function<Observation(const Instrument&, const Trial&)>;
using Runs = std::vector<Observation>;

// One study of one instrument.
class Rating {
 public:
  Rating(const Settings& settings, const Observer& observer, const Instrument& instrument,
         Study& study)
      : settings_(settings), observer_(observer), instrument_(instrument), study_(study) {}

  [[nodiscard]] const Instrument& instrument() const { return instrument_; }
  [[nodiscard]] unsigned repeats() const { return settings_.repeats; }
  [[nodiscard]] unsigned most_threads() const;

  // A trial of about so many samples on each thread, as far as time allows. By default that is
  // as many as a buffer holds, so that a busy machine loses none.
  static constexpr unsigned usual_samples = 320;
  [[nodiscard]] Trial plan(Workload workload, std::uint64_t period = 0,
                           unsigned samples = usual_samples) const;

  // What `measure` adds belongs to this setting. If it throws Error, that is the reason to omit it.
  void under(std::string setting, const std::function<void()>& measure);
  [[nodiscard]] Observation run(const Trial& trial) const;
  [[nodiscard]] Runs repeat(const Trial& trial, unsigned times = 0) const;
  // For figures that would look flawless without samples: that fails, and throws Error.
  void require_samples(std::span<const Observation> runs);
  void add(std::string metric, std::string unit, Series values, Target target = {});
  void omit(std::string setting, std::string reason);

  // The instrument's events in user mode, as the code or the clock knows them.
  [[nodiscard]] double true_events(const Trial& trial, const Observation& seen) const;
  [[nodiscard]] double expected_samples(const Trial& trial, const Observation& seen) const {
    return true_events(trial, seen) / static_cast<double>(trial.period);
  }

  // How many percentage points a figure may be off by itself, besides by chance.
  [[nodiscard]] double tolerance() const { return instrument_.is_exact() ? 1 : 5; }
  // Three standard errors of a share, in percentage points, if `samples` are drawn at random.
  [[nodiscard]] double chance(double percent, double samples) const;

 private:
  [[nodiscard]] double events_per_iteration(const Workload& workload) const;

  const Settings& settings_;
  const Observer& observer_;
  const Instrument& instrument_;
  Study& study_;
  std::string setting_;
};

// A figure that a run cannot give. Rating::add lists its metric as not run.
inline constexpr double no_figure = std::numeric_limits<double>::quiet_NaN();

inline double percent(double part, double whole) {
  return whole > 0 ? 100 * part / whole : no_figure;
}

inline Series each(const Runs& runs, const std::function<double(const Observation&)>& figure) {
  Series values;
  for (const Observation& run : runs) values.push_back(figure(run));
  return values;
}

template <class Number>
double over_threads(const Observation& seen, Number ThreadTruth::* field) {
  double sum = 0;
  for (const ThreadTruth& thread : seen.truth.threads()) sum += static_cast<double>(thread.*field);
  return sum;
}

inline double samples_taken(const Observation& seen) {
  double sum = 0;
  for (const EventTally& event : seen.events) sum += event.samples;
  return sum;
}

inline double weight_where(const Observation& seen, const std::function<bool(const Seen&)>& holds) {
  double sum = 0;
  for (const Seen& one : seen.samples)
    if (holds(one)) sum += static_cast<double>(one.sample.weight);
  return sum;
}

}  // namespace tierwise::bench
