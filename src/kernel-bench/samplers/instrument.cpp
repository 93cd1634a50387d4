#include "kernel-bench/samplers/instrument.h"

#include <linux/hw_breakpoint.h>

#include "kernel-bench/host.h"
#include "sampling/amd.h"
#include "sampling/data_source.h"
#include "sampling/intel.h"
#include "sampling/named_event.h"
#include "sampling/signal_source.h"
#include "sampling/timer.h"

namespace tierwise::bench {
namespace {

using sampling::Event;
using sampling::PerfSample;
using sampling::RawSample;
using sampling::Retired;
using trace::Access;

// Primes, so that no period keeps step with a loop. IBS takes multiples of 16.
constexpr std::array<std::uint64_t, 3> instruction_periods{10'007, 100'003, 1'000'003};
constexpr std::array<std::uint64_t, 3> load_periods{1'009, 10'007, 100'003};
constexpr std::array<std::uint64_t, 3> ibs_periods{16 * 631UL, 16 * 6'257UL, 16 * 62'501UL};

// The tracer keeps only what memory served. A rating needs every sample.
bool keep_any(const PerfSample& sample, RawSample& raw) {
  raw.sample.address = sample.address;
  raw.sample.access = sample.address != 0 ? Access::load : Access::none;
  return true;
}

bool keep_l1_misses(const PerfSample& sample, RawSample& raw) {
  const sampling::DataSource source = sampling::decode_data_source(sample.data_source);
  return source.access == Access::load && sampling::missed_l1(sample.data_source) &&
         keep_any(sample, raw);
}

Event keeping(Event event, decltype(keep_any) keep = keep_any) {
  event.complete = keep;
  return event;
}

class Catalogue {
 public:
  // `complete` throws Error if the machine lacks the instrument.
  void add(Instrument instrument, const std::function<void(Instrument&)>& complete) {
    try {
      if (tierwise_kernels == nullptr)
        throw Error("the kernels that rate a source are x86-64 code", "only the tiers are rated");
      complete(instrument);
      if (const auto cause = sampling::why_perf_is_forbidden(); cause && instrument.event)
        throw Error(*cause, "`tierwise doctor` gives the remedy");
    } catch (const Error& error) {
      instrument.absence = error.what();
    }
    all_.push_back(std::move(instrument));
  }

  std::vector<Instrument> take() { return std::move(all_); }

 private:
  std::vector<Instrument> all_;
};

void add_pebs(Catalogue& catalogue, const sampling::Machine& machine) {
  const auto retired = [&](Retired kind) {
    return keeping(sampling::retired_event(machine, kind));
  };
  catalogue.add({.name = "pebs-instructions",
                 .truth = "the instructions in the code",
                 .counts = Counts::instructions,
                 .periods = instruction_periods},
                [&](Instrument& pebs) { pebs.event = retired(Retired::instructions); });
  catalogue.add({.name = "pebs-loads",
                 .truth = "the loads in the code",
                 .counts = Counts::loads,
                 .periods = load_periods},
                [&](Instrument& pebs) {
                  pebs.event = retired(Retired::loads);
                  pebs.mixture = {{*pebs.event, 4},
                                  {retired(Retired::stores), 3},
                                  {retired(Retired::branches), 4},
                                  {retired(Retired::taken_branches), 3},
                                  {retired(Retired::locked_loads), 2},
                                  {retired(Retired::returns), 1}};
                });
  catalogue.add({.name = "pebs-misses",
                 .truth = "the loads in the code, which all miss L1",
                 .counts = Counts::misses,
                 .traced_as = "pebs",
                 .periods = load_periods},
                [&](Instrument& pebs) { pebs.event = retired(Retired::l1_misses); });
}

void add_ibs(Catalogue& catalogue, const sampling::Machine& machine) {
  const auto any_operation = [&] { return sampling::ibs_recipe(machine, "cnt_ctl=1").events[0]; };
  catalogue.add({.name = "ibs-op",
                 .truth = "the instructions in the code, each one operation",
                 .counts = Counts::operations,
                 .periods = ibs_periods},
                [&](Instrument& ibs) { ibs.event = keeping(any_operation()); });
  catalogue.add({.name = "ibs-misses",
                 .truth = "the loads in the code, which all miss L1",
                 .counts = Counts::misses,
                 .traced_as = "ibs",
                 .periods = ibs_periods,
                 .picks_from_all = true},
                [&](Instrument& ibs) { ibs.event = keeping(any_operation(), keep_l1_misses); });
  catalogue.add({.name = "ibs-fetch",
                 .truth = "a counter of hits in the instruction TLB",
                 .counts = Counts::fetches,
                 .periods = ibs_periods},
                [&](Instrument& ibs) {
                  ibs.event = keeping(sampling::ibs_fetch_event(machine));
                  ibs.reference = sampling::fetch_counter(machine);
                });
}

void add_timers(Catalogue& catalogue) {
  const char* const truth = "the thread's CPU time";
  catalogue.add({.name = "timer",
                 .truth = truth,
                 .traced_as = "timer",
                 .periods = {25 * microsecond, 250 * microsecond, 2500 * microsecond}},
                [](Instrument& timer) {
                  timer.event = sampling::timer_recipe().events[0];
                  timer.skid = sampling::measure_skid().value_or(sampling::Skid::usual);
                });
  catalogue.add(
      {.name = "signal", .truth = truth, .traced_as = "signal", .periods = {0, tick(), 0}},
      [](Instrument& /*signal*/) { sampling::open_signal_source({}); });
}

void add_exact_events(Catalogue& catalogue, const sampling::Machine& machine) {
  catalogue.add({.name = "page-faults",
                 .truth = "the loads in the code, each of a new page",
                 .counts = Counts::misses,
                 .effect = Effect::page_fault,
                 .traced_as = "page-faults",
                 .periods = {1, 11, 101}},
                [&](Instrument& faults) {
                  const auto encode = [](const std::string& /*name*/) {
                    return perf_event_attr{.type = PERF_TYPE_SOFTWARE,
                                           .config = PERF_COUNT_SW_PAGE_FAULTS};
                  };
                  faults.event = sampling::named_recipe(machine, faults.name, encode).events[0];
                });
  // A watched access traps just after its instruction. So it is read like the timer's sample, and
  // tries the same decoder where the answer is certain.
  catalogue.add({.name = "breakpoints",
                 .truth = "the accesses in the code, each of a watched word",
                 .counts = Counts::misses,
                 .effect = Effect::watched_access,
                 .periods = {1, 7, 31},
                 .skid = sampling::Skid::usual},
                [](Instrument& breakpoints) {
                  breakpoints.event = sampling::timer_recipe().events[0];
                  perf_event_attr& attributes = breakpoints.event->attributes;
                  attributes.type = PERF_TYPE_BREAKPOINT;
                  attributes.config = 0;
                  attributes.bp_type = HW_BREAKPOINT_RW;
                  attributes.bp_len = HW_BREAKPOINT_LEN_1;
                });
}

}  // namespace

std::vector<Instrument> find_instruments(const sampling::Machine& machine) {
  Catalogue catalogue;
  add_pebs(catalogue, machine);
  add_ibs(catalogue, machine);
  add_timers(catalogue);
  add_exact_events(catalogue, machine);
  return catalogue.take();
}

}  // namespace tierwise::bench
