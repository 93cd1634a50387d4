#include "base/error.h"
#include "kernel-bench/host.h"
#include "kernel-bench/samplers/studies.h"

namespace tierwise::bench {
namespace {

// Of one thread's CPU time in a run of the usual size.
constexpr Nanoseconds longest_run = 160 * millisecond;
constexpr Nanoseconds longest_exact_run = 10 * second;
constexpr Nanoseconds shortest_disturbance = 20 * millisecond;
constexpr double instructions_in_a_fetch = 8;  // roughly: it only sizes a run

bool has_four_loads(Kernel kernel) {
  return kernel == Kernel::four_loads || kernel == Kernel::chase || kernel == Kernel::mixture;
}

}  // namespace

unsigned Rating::most_threads() const {
  return std::min(
      {settings_.most_threads, most_sampled_threads, static_cast<unsigned>(allowed_cpus().size())});
}

double Rating::events_per_iteration(const Workload& workload) const {
  constexpr unsigned exchange_length = 8;
  const bool four = has_four_loads(workload.kernel);
  if (instrument_.counts == Counts::loads || instrument_.counts == Counts::misses)
    return four ? 4 : 1;
  const double length = four                                      ? four_loads_length
                        : workload.kernel == Kernel::system_calls ? system_calls_length
                        : workload.kernel == Kernel::exchange     ? exchange_length
                                                                  : workload.ratio;
  return instrument_.counts == Counts::fetches ? length / instructions_in_a_fetch : length;
}

Trial Rating::plan(Workload workload, std::uint64_t period, unsigned samples) const {
  if (period == 0) period = instrument_.usual_period();
  workload.effect = instrument_.effect;
  workload.cpu_time = instrument_.is_exact()
                          ? longest_exact_run
                          : longest_run * std::max(samples, usual_samples) / usual_samples;
  if (instrument_.counts == Counts::time) {
    workload.iterations = UINT64_MAX;
    workload.cpu_time = std::min(workload.cpu_time, samples * period);
  } else {
    workload.iterations = static_cast<std::uint64_t>(static_cast<double>(samples * period) /
                                                     events_per_iteration(workload));
  }
  return {
      .workload = workload,
      .watch = instrument_.event ? Watch::quietly : Watch::by_tracer,
      .period = period,
      .events = instrument_.effect == Effect::watched_access ? ThreadTruth{}.watched.size() : 1};
}

void Rating::under(std::string setting, const std::function<void()>& measure) {
  setting_ = std::move(setting);
  try {
    measure();
  } catch (const Error& error) {
    omit(setting_, error.what());
  }
}

Observation Rating::run(const Trial& trial) const {
  settings_.progress(study_.name + " of " + instrument_.name + ", " + setting_);
  Observation seen = observer_(instrument_, trial);
  const double queued = over_threads(seen, &ThreadTruth::queued);
  if (!instrument_.is_exact() && study_.notes.empty() &&
      queued >
          std::max<double>(shortest_disturbance, over_threads(seen, &ThreadTruth::cpu_time) / 4))
    study_.notes.emplace_back(
        "other programs took turns on the CPUs, which can bend these figures");
  return seen;
}

Runs Rating::repeat(const Trial& trial, unsigned times) const {
  Runs runs(times != 0 ? times : repeats());
  for (Observation& seen : runs) seen = run(trial);
  return runs;
}

void Rating::require_samples(std::span<const Observation> runs) {
  if (std::ranges::none_of(runs, [](const Observation& seen) { return seen.samples.empty(); }))
    return;
  add("samples in the poorest run", "", {0}, {.lowest = 1});
  throw Error("a run gave no samples", "see `tierwise doctor`");
}

void Rating::add(std::string metric, std::string unit, Series values, Target target) {
  if (std::isnan(mean(values)))
    return omit(setting_, "a run had nothing to take '" + metric + "' from");
  study_.measurements.push_back(
      {instrument_.name, setting_, std::move(metric), std::move(unit), std::move(values), target});
}

void Rating::omit(std::string setting, std::string reason) {
  study_.omissions.push_back({instrument_.name, std::move(setting), std::move(reason)});
}

double Rating::true_events(const Trial& trial, const Observation& seen) const {
  if (instrument_.reference) return static_cast<double>(seen.reference_count);
  if (instrument_.counts != Counts::time)
    return over_threads(seen, &ThreadTruth::iterations) * events_per_iteration(trial.workload);
  const bool in_kernel = trial.workload.kernel == Kernel::long_system_calls;
  return over_threads(seen, &ThreadTruth::cpu_time) -
         (in_kernel ? over_threads(seen, &ThreadTruth::part_cpu_time) : 0);
}

double Rating::chance(double percent, double samples) const {
  if (instrument_.is_exact()) return 0;
  return 3 * std::sqrt(percent * (100 - percent) / std::max(samples, 1.0));
}

Study run_study(const SamplerStudy& kind, std::span<const Instrument> instruments,
                const Settings& settings, const Observer& observer) {
  Study study{.name = std::string(kind.name), .question = kind.question};
  for (const Instrument& instrument : instruments) {
    if (!instrument.absence.empty()) continue;
    Rating rating(settings, observer, instrument, study);
    kind.rate(rating);
  }
  return study;
}

}  // namespace tierwise::bench
