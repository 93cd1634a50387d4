// The studies of what sampling costs.
#include "base/size.h"
#include "kernel-bench/samplers/studies.h"

namespace tierwise::bench {
namespace {

// At the tracer's fastest rate, of 2000 samples a second, that would be a tenth of the time.
constexpr double dearest_sample_us = 50;
constexpr double greatest_slowdown = 10;
// What Linux lets any user lock for each CPU.
constexpr double largest_buffer_kib = 516;
constexpr double greatest_growth_kib = 8192;
constexpr double greatest_growth_of_a_thread_kib = 1024;

std::vector<unsigned> one_and_all(const Rating& rating) {
  if (rating.most_threads() == 1) return {1};
  return {1, rating.most_threads()};
}

// By the wall clock, since CPU time may leave out interrupts.
double busy_time(const Observation& seen) {
  double sum = 0;
  for (const ThreadTruth& thread : seen.truth.threads()) {
    const Nanoseconds span = thread.end - thread.begin;
    sum += static_cast<double>(span - std::min(span, thread.queued));
  }
  return sum;
}

Trial watched(Trial trial, Watch watch) {
  trial.watch = watch;
  return trial;
}

// Each sampled run follows a plain one, so that the machine's drift drops out. What is left is a
// small difference of two times, which takes twice the usual runs.
void measure_time(Rating& rating, const Trial& trial) {
  Series slowdowns;
  Series costs;
  Series signals;
  for (unsigned round = 0; round < 2 * rating.repeats(); ++round) {
    const Observation plain = rating.run(watched(trial, Watch::not_at_all));
    const Observation seen = rating.run(trial);
    rating.require_samples({&seen, 1});
    const double usual = busy_time(plain) * over_threads(seen, &ThreadTruth::iterations) /
                         over_threads(plain, &ThreadTruth::iterations);
    const double samples = std::max(1.0, samples_taken(seen));
    slowdowns.push_back(percent(busy_time(seen) - usual, usual));
    costs.push_back((busy_time(seen) - usual) / microsecond / samples);
    signals.push_back(percent(static_cast<double>(seen.truth.signals), samples));
  }
  const Instrument& instrument = rating.instrument();
  // One has too few samples to time; the other's interrupts are mostly not samples.
  if (!instrument.event)
    return rating.add("slowdown", "%", slowdowns, {.highest = greatest_slowdown});
  rating.add("slowdown", "%", slowdowns);
  if (instrument.picks_from_all) return;
  rating.add("cost of a sample", "us", costs, {.highest = dearest_sample_us});
  if (trial.watch == Watch::with_signals)
    rating.add("signals, of samples", "%", signals, {.expected = 100, .lowest = 90});
}

void measure_memory(Rating& rating, unsigned threads) {
  constexpr unsigned few_samples = 8;
  const Instrument& instrument = rating.instrument();
  const Trial trial = rating.plan({.threads = threads}, 0, few_samples);
  if (instrument.event) {
    rating.add("buffer of a thread", "KiB",
               each(rating.repeat(trial),
                    [&](const Observation& seen) {
                      return static_cast<double>(seen.buffer_bytes) / KiB / threads;
                    }),
               {.highest = largest_buffer_kib});
  }
  if (instrument.traced_as.empty()) return;
  const auto peak = [&](Watch watch) {
    return static_cast<double>(rating.run(watched(trial, watch)).truth.peak_resident_bytes) / KiB;
  };
  Series growths(rating.repeats());
  for (double& growth : growths) growth = peak(Watch::by_tracer) - peak(Watch::not_at_all);
  rating.add("growth under libtrace.so", "KiB", growths,
             {.highest = greatest_growth_kib + (threads * greatest_growth_of_a_thread_kib)});
}

}  // namespace

void rate_time_overhead(Rating& rating) {
  const Instrument& instrument = rating.instrument();
  // Every watched access traps, sampled or not, so only a period of 1 shows a sample's cost.
  const std::uint64_t period = instrument.is_exact() ? 1 : instrument.usual_period();
  for (const unsigned threads : one_and_all(rating)) {
    const Trial trial = rating.plan({.threads = threads}, period);
    if (instrument.event)
      rating.under(threads_text(threads) + ", no signals", [&] { measure_time(rating, trial); });
    rating.under(threads_text(threads) + ", signals", [&] {
      measure_time(rating, instrument.event ? watched(trial, Watch::with_signals) : trial);
    });
  }
  if (!instrument.event) rating.omit("no signals", "each of its samples is a signal");
}

void rate_memory_overhead(Rating& rating) {
  for (const unsigned threads : one_and_all(rating))
    rating.under(threads_text(threads), [&] { measure_memory(rating, threads); });
  if (rating.instrument().traced_as.empty())
    rating.omit("growth under libtrace.so", "the tracer does not use this event");
}

}  // namespace tierwise::bench
