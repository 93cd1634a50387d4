// The studies of what a sample names: its instruction, and its address.
#include <map>
#include <set>

#include "kernel-bench/samplers/studies.h"

namespace tierwise::bench {
namespace {

constexpr std::uint64_t line_size = 64;
// Of a kernel's time, a little is spent on arithmetic.
constexpr double least_share_of_time = 90;

bool has_address(const Seen& one) {
  return one.in_user_mode &&
         (one.sample.access == trace::Access::load || one.sample.access == trace::Access::store);
}

bool counts_every_instruction(const Instrument& instrument) {
  return instrument.counts == Counts::instructions || instrument.counts == Counts::operations;
}

// Whether the instrument has data addresses to rate. If not, that is noted.
bool require_addresses(Rating& rating) {
  const Counts counts = rating.instrument().counts;
  if (counts != Counts::instructions && counts != Counts::fetches) return true;
  rating.omit("", "its samples have no data address");
  return false;
}

// Shares need more samples than counts do, unless they are exact.
Trial plan_for_shares(const Rating& rating, const Workload& workload) {
  const Instrument& instrument = rating.instrument();
  const unsigned factor = counts_every_instruction(instrument) ? 8 : instrument.is_exact() ? 1 : 2;
  return rating.plan(workload, 0, factor * Rating::usual_samples);
}

std::optional<std::size_t> place_in_loop(const Observation& seen, std::uint64_t instruction) {
  const Listing& listing = seen.truth.listing;
  const auto* const found = std::ranges::find(listing, instruction);
  if (found == listing.end()) return std::nullopt;
  return found - listing.begin();
}

// Which of the four the sample is blamed on.
std::optional<std::size_t> load_of(const Observation& seen, const Seen& one) {
  const auto place = place_in_loop(seen, one.sample.instruction);
  if (!place || *place % load_spacing != 0 || *place / load_spacing >= 4) return std::nullopt;
  return *place / load_spacing;
}

enum class Named : std::uint8_t { nothing, object, address };

Named named_by(const Observation& seen, const Seen& one) {
  const std::optional<std::size_t> load = load_of(seen, one);
  if (!load || !has_address(one)) return Named::nothing;
  const Cursor& cursor = seen.truth.threads().front().cursor;
  const std::uint64_t offset = one.sample.address - cursor.objects[*load];
  if (offset > cursor.mask) return Named::nothing;
  // Registers of an earlier or later moment give a slot of another load.
  return offset % (4 * cursor.slot_size) == *load * cursor.slot_size ? Named::address
                                                                     : Named::object;
}

using Test = std::function<bool(const Observation&, const Seen&)>;

Series shares(const Runs& runs, const Test& part, const Test& whole) {
  return each(runs, [&](const Observation& seen) {
    return percent(
        weight_where(seen, [&](const Seen& one) { return whole(seen, one) && part(seen, one); }),
        weight_where(seen, [&](const Seen& one) { return whole(seen, one); }));
  });
}

bool in_user_mode(const Observation& /*seen*/, const Seen& one) { return one.in_user_mode; }

Target nearly_all(const Rating& rating) {
  if (rating.instrument().counts == Counts::time) return {.lowest = least_share_of_time};
  return {.expected = 100, .lowest = 100 - rating.tolerance()};
}

// In instructions, from the latest of the four loads to where the thread was stopped.
double mean_skid(const Observation& seen, const Test& counts) {
  Series skids;
  for (const Seen& one : seen.samples) {
    const auto place = place_in_loop(seen, one.interrupted_at);
    if (!place || !counts(seen, one)) continue;
    const std::size_t load = std::min<std::size_t>(*place / load_spacing, 3);
    skids.push_back(static_cast<double>(*place - (load * load_spacing)));
  }
  return skids.empty() ? no_figure : mean(skids);
}

void measure_addresses(Rating& rating, Kernel kernel) {
  const Instrument& instrument = rating.instrument();
  const Runs runs = rating.repeat(plan_for_shares(rating, {.kernel = kernel}));
  rating.require_samples(runs);
  const Test counts = [&](const Observation& /*seen*/, const Seen& one) {
    return instrument.counts == Counts::operations ? has_address(one) : one.in_user_mode;
  };
  if (instrument.counts == Counts::operations)
    rating.add("with an address", "%", shares(runs, counts, in_user_mode), {.lowest = 1});
  const auto naming = [&](Named least) {
    return shares(
        runs,
        [&](const Observation& seen, const Seen& one) { return named_by(seen, one) >= least; },
        counts);
  };
  rating.add("right object", "%", naming(Named::object), nearly_all(rating));
  // The decoder cannot know an address that the load has overwritten, and must say so.
  const bool is_lost = kernel == Kernel::chase && instrument.counts == Counts::time;
  rating.add("right address", "%", naming(Named::address), is_lost ? Target{} : nearly_all(rating));
  const Test misleads = [](const Observation& seen, const Seen& one) {
    return has_address(one) && !one.sample.inexact && named_by(seen, one) != Named::address;
  };
  rating.add("wrong, yet marked exact", "%", shares(runs, misleads, counts),
             {.expected = 0, .highest = rating.tolerance()});
  if (!instrument.event) return;
  rating.add("skid", "instructions",
             each(runs, [&](const Observation& seen) { return mean_skid(seen, counts); }));
}

// As a profiler would: a line counts as shared once two threads have been sampled on it.
double weight_on_shared_lines(const Observation& seen) {
  std::map<std::uint64_t, std::set<std::uint32_t>> users;
  for (const Seen& one : seen.samples)
    if (has_address(one)) users[one.sample.address / line_size].insert(one.sample.thread);
  return weight_where(seen, [&](const Seen& one) {
    return has_address(one) && users[one.sample.address / line_size].size() > 1;
  });
}

double line_transfers(const Observation& seen) {
  double transfers = 0;
  for (const ThreadTruth& thread : seen.truth.threads())
    transfers += static_cast<double>(thread.cursor.transfers);
  return transfers;
}

void measure_sharing(Rating& rating, unsigned shared_percent, unsigned threads) {
  const Trial trial = plan_for_shares(
      rating, {.kernel = Kernel::exchange, .shared_percent = shared_percent, .threads = threads});
  const Runs runs = rating.repeat(trial);
  rating.require_samples(runs);
  const bool by_time = rating.instrument().counts == Counts::time;
  const double truth = mean(each(runs, [&](const Observation& seen) {
    return percent(
        over_threads(seen, by_time ? &ThreadTruth::part_cpu_time : &ThreadTruth::part_iterations),
        over_threads(seen, by_time ? &ThreadTruth::cpu_time : &ThreadTruth::iterations));
  }));
  const double samples = rating.expected_samples(trial, runs.front()) * rating.repeats();
  rating.add(by_time ? "time on shared lines" : "accesses to shared lines", "%",
             each(runs,
                  [](const Observation& seen) {
                    return percent(weight_on_shared_lines(seen), weight_where(seen, has_address));
                  }),
             around(truth, rating.tolerance() + rating.chance(truth, samples)));
  if (by_time || shared_percent == 0) return;
  // A thread may access the line many times before another takes it, which no sample shows.
  rating.add("communication, estimated", "accesses", each(runs, weight_on_shared_lines),
             {.expected = mean(each(runs, [](const Observation& seen) {
                return over_threads(seen, &ThreadTruth::part_iterations);
              }))});
  rating.add("true transfers of the line", "transfers", each(runs, line_transfers));
}

}  // namespace

void rate_bias(Rating& rating) {
  const Instrument& instrument = rating.instrument();
  if (instrument.counts == Counts::fetches)
    return rating.omit("", "a fetch is of a block of instructions, not of one load");
  rating.under("four loads", [&] {
    const Trial trial = plan_for_shares(rating, {.kernel = Kernel::four_loads});
    const Runs runs = rating.repeat(trial);
    rating.require_samples(runs);
    const Test on_a_load = [](const Observation& seen, const Seen& one) {
      return load_of(seen, one).has_value();
    };
    const double samples = rating.expected_samples(trial, runs.front()) * rating.repeats();
    const double on_loads = counts_every_instruction(instrument) ? 400.0 / four_loads_length : 100;
    rating.add("blamed on a load", "%", shares(runs, on_a_load, in_user_mode),
               counts_every_instruction(instrument)
                   ? around(on_loads, 1 + rating.chance(on_loads, samples))
                   : nearly_all(rating));
    for (std::size_t load = 0; load < 4; ++load) {
      const Test on_this = [&](const Observation& seen, const Seen& one) {
        return load_of(seen, one) == load;
      };
      rating.add("of those, on load " + std::to_string(load + 1), "%",
                 shares(runs, on_this, on_a_load),
                 around(25, rating.tolerance() + rating.chance(25, samples * on_loads / 100)));
    }
  });
}

void rate_addresses(Rating& rating) {
  if (!require_addresses(rating)) return;
  const Instrument& instrument = rating.instrument();
  rating.under("indexed loads", [&] { measure_addresses(rating, Kernel::four_loads); });
  if (instrument.is_exact())
    rating.omit("pointer chase", "a list that has been built causes no such event at each link");
  else
    rating.under("pointer chase", [&] { measure_addresses(rating, Kernel::chase); });
  if (!instrument.event) rating.omit("skid", "a trace keeps only the instruction that was blamed");
}

void rate_sharing(Rating& rating) {
  if (!require_addresses(rating)) return;
  const Instrument& instrument = rating.instrument();
  if (instrument.counts == Counts::misses && instrument.effect != Effect::watched_access)
    return rating.omit("", "accesses to a thread's own word cause no such event");
  if (rating.most_threads() < 2) return rating.omit("", "it takes two threads on two CPUs");
  const auto measure = [&](unsigned shared_percent, unsigned threads) {
    rating.under(std::to_string(shared_percent) + "% shared, " + threads_text(threads),
                 [&] { measure_sharing(rating, shared_percent, threads); });
  };
  for (const unsigned shared_percent : {0, 30, 70}) measure(shared_percent, 2);
  if (rating.most_threads() > 2) measure(70, rating.most_threads());
  if (instrument.counts == Counts::time)
    rating.omit("communication in accesses", "it samples time, which gives no count");
}

}  // namespace tierwise::bench
