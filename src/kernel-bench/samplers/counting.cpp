// The studies that compare the number of samples with the number of events.
#include "base/error.h"
#include "kernel-bench/samplers/studies.h"
#include "sampling/perf_event.h"

namespace tierwise::bench {
namespace {

constexpr const char* of_expected = "samples, of those expected";

Series accuracies(const Rating& rating, const Trial& trial, const Runs& runs) {
  return each(runs, [&](const Observation& seen) {
    return percent(samples_taken(seen), rating.expected_samples(trial, seen));
  });
}

// In percentage points, for the mean of `runs`. It follows from the truth alone, so that a sampler
// cannot widen it by taking few samples.
double slack(const Rating& rating, const Trial& trial, std::span<const Observation> runs) {
  const Instrument& instrument = rating.instrument();
  if (instrument.is_exact()) return rating.tolerance();
  const double samples = std::max(1.0, rating.expected_samples(trial, runs.front()));
  const bool is_random =
      instrument.picks_from_all || trial.workload.kernel == Kernel::long_system_calls;
  // Otherwise each thread is off by no more than the period that was left unfinished.
  return rating.tolerance() + (is_random
                                   ? 300 / std::sqrt(samples * static_cast<double>(runs.size()))
                                   : 100 * trial.workload.threads / samples);
}

void add_accuracy(Rating& rating, const Trial& trial, const Runs& runs) {
  rating.add(of_expected, "%", accuracies(rating, trial, runs),
             around(100, slack(rating, trial, runs)));
}

void measure_accuracy(Rating& rating, std::string setting, const Trial& trial) {
  rating.under(std::move(setting), [&] { add_accuracy(rating, trial, rating.repeat(trial)); });
}

// Each event's samples are made up for multiplexing, as the tracer's weights are.
void measure_together(Rating& rating, std::size_t count) {
  constexpr unsigned samples_of_a_copy = 128;  // six of them fit a buffer
  const Instrument& instrument = rating.instrument();
  const bool are_different = !instrument.mixture.empty();
  const bool are_copies = !are_different && instrument.effect != Effect::watched_access;
  Trial trial = are_different ? rating.plan({.kernel = Kernel::mixture}, 0, 16 * samples_of_a_copy)
                : are_copies  ? rating.plan({}, 0, samples_of_a_copy)
                              : rating.plan({});
  trial.events = count;
  const Runs runs = rating.repeat(trial);
  const auto accuracy = [&](const Observation& seen, std::size_t event) {
    // The trial is sized by all four loads, or all four watched words.
    const double part = are_different ? instrument.mixture[event].in_mixture / 4
                        : are_copies  ? 1
                                      : 0.25;
    return percent(seen.events[event].samples, rating.expected_samples(trial, seen) * part);
  };
  const auto worst = [&](bool is_scaled) {
    return each(runs, [&](const Observation& seen) {
      double found = 100;
      for (std::size_t event = 0; event < count; ++event) {
        const double value = accuracy(seen, event) * (is_scaled ? seen.events[event].scale : 1);
        if (std::abs(value - 100) > std::abs(found - 100)) found = value;
      }
      return found;
    });
  };
  const Series counted = worst(false);
  const Series scaled = worst(true);
  if (scaled != counted) rating.add("worst event, before scaling", "%", counted, {.expected = 100});
  rating.add("worst event, of expected", "%", scaled, around(100, slack(rating, trial, runs)));
}

// Linux takes a sample's mode from its instruction, so only the data can show that both are wrong.
// In the loop of system calls, every second slot is read by Linux alone.
bool is_in_wrong_mode(const Observation& seen, const Seen& one, Kernel kernel) {
  const bool is_kernel_code = one.interrupted_at >> 63 != 0;
  if (one.in_user_mode == is_kernel_code) return true;
  const Cursor& cursor = seen.truth.threads().front().cursor;
  const std::uint64_t offset = one.sample.address - cursor.objects[0];
  return kernel == Kernel::system_calls && one.in_user_mode && offset <= cursor.mask &&
         offset / cursor.slot_size % 2 == 1;
}

void measure_both_modes(Rating& rating, Trial trial) {
  perf_event_attr in_kernel = sampling::idle_event();
  in_kernel.exclude_kernel = 0;
  if (!sampling::is_permitted(in_kernel))
    throw Error("this user may not sample the kernel", "set kernel.perf_event_paranoid to 1");
  trial.in_kernel_too = true;
  const Runs runs = rating.repeat(trial);
  rating.require_samples(runs);
  const auto share_where = [&](const std::function<bool(const Observation&, const Seen&)>& holds) {
    return each(runs, [&](const Observation& seen) {
      return percent(weight_where(seen, [&](const Seen& one) { return holds(seen, one); }),
                     weight_where(seen, [](const Seen& /*any*/) { return true; }));
    });
  };
  rating.add("in the wrong mode", "%", share_where([&](const Observation& seen, const Seen& one) {
               return is_in_wrong_mode(seen, one, trial.workload.kernel);
             }),
             {.expected = 0, .highest = 1});

  const Instrument& instrument = rating.instrument();
  if (!instrument.is_exact() && instrument.counts != Counts::time)
    return rating.omit("the kernel's share", "how many such events Linux causes is not known");
  const double truth = instrument.is_exact() ? 50 : mean(each(runs, [](const Observation& seen) {
    return percent(over_threads(seen, &ThreadTruth::part_cpu_time),
                   over_threads(seen, &ThreadTruth::cpu_time));
  }));
  const double samples = rating.expected_samples(trial, runs.front()) * rating.repeats();
  rating.add("in kernel mode", "%", share_where([](const Observation& /*seen*/, const Seen& one) {
               return !one.in_user_mode;
             }),
             around(truth, rating.tolerance() + rating.chance(truth, samples)));
}

}  // namespace

void rate_accuracy(Rating& rating) {
  for (const unsigned ratio : miss_ratios)
    measure_accuracy(rating, "1 load in " + std::to_string(ratio), rating.plan({.ratio = ratio}));
}

void rate_intervals(Rating& rating) {
  const Instrument& instrument = rating.instrument();
  if (!instrument.event)
    return rating.omit("", "its period cannot be chosen, and is never under the kernel's tick");
  for (const std::uint64_t period : instrument.periods) {
    const std::string text = instrument.counts == Counts::time
                                 ? std::to_string(period / microsecond) + " us"
                                 : std::to_string(period);
    rating.under("period " + text, [&] {
      const Trial trial = rating.plan({}, period);
      const Runs runs = rating.repeat(trial);
      if (instrument.is_exact() || period >= instrument.usual_period())
        return add_accuracy(rating, trial, runs);
      // This period looks for the limit. The tracer stays far from it, so it is not judged.
      rating.add(of_expected, "%", accuracies(rating, trial, runs), {.expected = 100});
      rating.add("reported as lost", "%", each(runs, [&](const Observation& seen) {
                   return percent(static_cast<double>(seen.lost),
                                  rating.expected_samples(trial, seen));
                 }));
    });
  }
}

void rate_stability(Rating& rating) {
  const unsigned times = (3 * rating.repeats()) + 1;
  rating.under(std::to_string(times) + " runs", [&] {
    const Trial trial = rating.plan({});
    const Runs runs = rating.repeat(trial, times);
    add_accuracy(rating, trial, runs);
    rating.require_samples(runs);
    rating.add("deviation between runs", "%",
               {deviation(accuracies(rating, trial, runs)).value_or(0)},
               {.expected = 0, .highest = slack(rating, trial, std::span(runs).first(1)) / 2});
  });
}

void rate_threads(Rating& rating) {
  for (const unsigned threads : thread_counts(rating.most_threads()))
    measure_accuracy(rating, threads_text(threads), rating.plan({.threads = threads}));
}

void rate_several_events(Rating& rating) {
  const Instrument& instrument = rating.instrument();
  if (!instrument.event) return rating.omit("", "a thread has one timer, and it needs no counter");
  if (instrument.name.starts_with("ibs"))
    return rating.omit("", "a core runs one IBS event; ibs-misses rates picking a kind from it");
  if (instrument.name.starts_with("pebs") && instrument.mixture.empty())
    return rating.omit("", "PEBS events are rated together under pebs-loads");
  for (const std::size_t count : {1, 4, 5, 6})
    rating.under(std::to_string(count) + " at once", [&] { measure_together(rating, count); });
}

void rate_modes(Rating& rating) {
  const Instrument& instrument = rating.instrument();
  // Half of a buffer is left for the kernel's samples.
  const Trial trial =
      instrument.counts == Counts::time
          ? rating.plan({.kernel = Kernel::long_system_calls}, 0, 2 * Rating::usual_samples)
          : rating.plan({.kernel = Kernel::system_calls}, 0, Rating::usual_samples / 2);
  if (instrument.counts == Counts::misses && !instrument.is_exact())
    rating.omit("user mode alone", "system calls add misses in user mode whose number is unknown");
  else if (instrument.counts == Counts::operations)
    rating.omit("user mode alone", "a system call takes an unknown number of operations");
  else
    measure_accuracy(rating, "user mode alone", trial);
  if (!instrument.event) return rating.omit("both modes", "its timer counts only user mode");
  rating.under("both modes", [&] { measure_both_modes(rating, trial); });
}

}  // namespace tierwise::bench
