// The studies pass where the answer is certain, and fail when a fault is put in.
#include <catch2/catch.hpp>
#include <iostream>

#include "kernel-bench/report.h"
#include "kernel-bench/samplers/studies.h"

using namespace tierwise;
using namespace tierwise::bench;
using sampling::Machine;

namespace {

Instrument instrument_of(const Machine& machine, const std::string& name) {
  const auto all = find_instruments(machine);
  const auto found = std::ranges::find(all, name, &Instrument::name);
  REQUIRE(found != all.end());
  return *found;
}

Observation really_observe(const Instrument& instrument, const Trial& trial) {
  return observe(KERNEL_BENCH, instrument, trial);
}

Results rate(std::string_view study, const Instrument& instrument,
             const Observer& observer = really_observe) {
  const SamplerStudy& kind = *std::ranges::find(sampler_studies, study, &SamplerStudy::name);
  return {.studies = {run_study(kind, {&instrument, 1}, {.repeats = 2}, observer)}};
}

bool skips(const std::string& reason) {
  if (!reason.empty())
    std::cout << "SKIP " << Catch::getResultCapture().getCurrentTestName() << ": " << reason
              << '\n';
  return !reason.empty();
}

// Some virtual machines have no debug registers.
bool skips(const Instrument& instrument) {
  if (skips(instrument.absence)) return true;
  const Study study = rate("memory", instrument).studies[0];
  return study.measurements.empty() && skips(study.omissions.at(0).reason);
}

bool skips_without_kernels() { return skips(tierwise_kernels != nullptr ? "" : "x86-64 only"); }

double mean_of(const Results& results, const std::string& metric) {
  const auto& rows = results.studies[0].measurements;
  const auto found = std::ranges::find(rows, metric, &Measurement::metric);
  REQUIRE(found != rows.end());
  return mean(found->values);
}

void check_passes(const Results& results) {
  INFO(as_text(results));
  CHECK(results.count(Verdict::pass) > 0);
  CHECK(results.count(Verdict::unclear) + results.count(Verdict::fail) == 0);
}

Machine intel(unsigned model) {
  const sampling::Pmu cores{.type = 4,
                            .format = {{"event", "config:0-7"}, {"umask", "config:8-15"}}};
  return {.vendor = sampling::Vendor::intel, .family = 6, .model = model, .pmus = {{"cpu", cores}}};
}

}  // namespace

TEST_CASE("sources with exact counts come within 1% in every study of counts") {
  const Instrument instrument = instrument_of({}, GENERATE("page-faults", "breakpoints"));
  if (skips(instrument)) return;
  for (const char* study : {"accuracy", "interval", "stability", "threads", "events", "modes"}) {
    const Results results = rate(study, instrument);
    check_passes(results);
    for (const Measurement& row : results.studies[0].measurements)
      CHECK(mean(row.values) == Approx(row.target.expected.value()).margin(1));
  }
}

TEST_CASE("a wrong period fails the studies of counts") {
  const Instrument instrument = instrument_of({}, GENERATE("page-faults", "breakpoints"));
  if (skips(instrument)) return;
  const Observer one_too_long = [](const Instrument& used, Trial trial) {
    ++trial.period;
    return really_observe(used, trial);
  };
  for (const char* study : {"accuracy", "interval"}) {
    const Results results = rate(study, instrument, one_too_long);
    CHECK(results.count(Verdict::fail) >= 3);
    CHECK(results.count(Verdict::pass) == 0);
  }
}

TEST_CASE("a decoder that blames the sampled instruction fails the studies of attribution") {
  Instrument instrument = instrument_of({}, "breakpoints");
  if (skips(instrument)) return;
  check_passes(rate("bias", instrument));
  const Results sound = rate("addresses", instrument);
  check_passes(sound);
  CHECK(mean_of(sound, "skid") == 1);

  instrument.skid = sampling::Skid::none;
  const Results bias = rate("bias", instrument);
  CHECK(mean_of(bias, "blamed on a load") == 0);
  CHECK(bias.count(Verdict::fail) == 1);
  CHECK(bias.studies[0].omissions.size() == 4);  // no load has a share of nothing
  CHECK(rate("addresses", instrument).count(Verdict::fail) == 2);
}

TEST_CASE("an address from the registers of a later moment names the object only") {
  const Instrument instrument = instrument_of({}, "page-faults");
  if (skips(instrument)) return;
  const Results results = rate("addresses", instrument, [](const auto& used, const Trial& trial) {
    Observation seen = really_observe(used, trial);
    for (Seen& one : seen.samples) one.sample.address ^= seen.truth.threads()[0].cursor.slot_size;
    return seen;
  });
  CHECK(mean_of(results, "right object") > 99);
  CHECK(mean_of(results, "right address") == 0);
  CHECK(results.count(Verdict::fail) == 2);
}

TEST_CASE("kernel samples that pass for the user's fail the study of modes") {
  const Instrument instrument = instrument_of({}, "page-faults");
  if (skips(instrument)) return;
  const bool with_the_instruction = GENERATE(false, true);
  const Results results = rate("modes", instrument, [&](const auto& used, const Trial& trial) {
    Observation seen = really_observe(used, trial);
    for (Seen& one : seen.samples) {
      one.in_user_mode = true;
      if (with_the_instruction) one.interrupted_at = seen.truth.start;
    }
    return seen;
  });
  if (const auto& omitted = results.studies[0].omissions;
      !omitted.empty() && skips(omitted[0].reason))
    return;
  CHECK(mean_of(results, "in the wrong mode") == Approx(50).margin(1));
  CHECK(results.count(Verdict::fail) == 2);
}

TEST_CASE("sharing is found from addresses and threads alone") {
  const Instrument instrument = instrument_of({}, "breakpoints");
  if (skips(instrument)) return;
  const Results sound = rate("sharing", instrument);
  if (sound.studies[0].measurements.empty() && skips(sound.studies[0].omissions[0].reason)) return;
  check_passes(sound);
  const Results blind = rate("sharing", instrument, [](const auto& used, const Trial& trial) {
    Observation seen = really_observe(used, trial);
    for (Seen& one : seen.samples) one.sample.thread = 1;
    return seen;
  });
  CHECK(blind.count(Verdict::fail) >= 2);
}

TEST_CASE("PEBS is rated by its retired instructions, loads and L1 misses, on known CPUs only") {
  if (skips_without_kernels()) return;
  const auto [name, code] = GENERATE(table<std::string, std::uint64_t>(
      {{"pebs-instructions", 0x0100}, {"pebs-loads", 0x81d0}, {"pebs-misses", 0x08d1}}));
  const perf_event_attr attributes = instrument_of(intel(0x8f), name).event.value().attributes;
  CHECK(attributes.config == code);
  CHECK(attributes.precise_ip == 2);
  CHECK_THAT(instrument_of(intel(0xaf), name).absence, Catch::Contains("not known"));
  CHECK_THAT(instrument_of({}, name).absence, Catch::Contains("no Intel PEBS"));
}

TEST_CASE("each generation of PEBS gets its own precise events for instructions and branches") {
  if (skips_without_kernels()) return;
  const auto [model, instructions, branches] = GENERATE(table<unsigned, unsigned, unsigned>(
      {{0x3f, 0x01c0, 0x04c4}, {0x55, 0x01c0, 0x04c4}, {0x6a, 0x01c0, 0xc4}, {0xad, 0x100, 0xc4}}));
  const Machine machine = intel(model);
  CHECK(instrument_of(machine, "pebs-instructions").event.value().attributes.config ==
        instructions);
  CHECK(instrument_of(machine, "pebs-loads").mixture.at(2).event.attributes.config == branches);
}

TEST_CASE("a source that opens but gives no samples fails, and passes nothing") {
  const Instrument instrument = instrument_of({}, "breakpoints");
  if (skips(instrument)) return;
  const Observer silent = [](const Instrument& used, Trial trial) {
    trial.watch = Watch::not_at_all;
    Observation seen = really_observe(used, trial);
    seen.events.resize(trial.events);
    return seen;
  };
  for (const char* study : {"stability", "bias", "addresses", "time", "modes", "sharing"}) {
    const Results results = rate(study, instrument, silent);
    INFO(as_text(results));
    CHECK(results.count(Verdict::pass) == 0);
    CHECK(results.count(Verdict::fail) == results.studies[0].measurements.size());
  }
  CHECK(rate("addresses", instrument, silent).count(Verdict::fail) == 1);
}

TEST_CASE("IBS is rated by operations, the L1 misses among them, and fetches") {
  if (skips_without_kernels()) return;
  Machine zen = intel(0);
  zen.vendor = sampling::Vendor::amd;
  zen.kernel = "6.12.0";
  zen.may_sample_kernel = true;
  zen.pmus["ibs_op"] = {.type = 11, .format = {{"cnt_ctl", "config:19"}}};
  zen.pmus["ibs_fetch"] = {.type = 10};
  CHECK(instrument_of(zen, "ibs-op").event.value().attributes.config == 1 << 19);
  const Instrument fetch = instrument_of(zen, "ibs-fetch");
  CHECK(fetch.event.value().attributes.type == 10);
  CHECK(fetch.reference.value().config == 0x0794);

  const auto keeps = [event = instrument_of(zen, "ibs-misses").event.value()](std::uint64_t word) {
    sampling::RawSample raw;
    return event.complete({.address = 4096, .data_source = word}, raw);
  };
  const std::uint64_t load_hit = PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT);
  CHECK_FALSE(keeps(load_hit | PERF_MEM_S(LVL, L1)));
  CHECK_FALSE(keeps(PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVLNUM, L1)));
  CHECK_FALSE(keeps(PERF_MEM_S(OP, STORE) | PERF_MEM_S(LVL, L2)));
  CHECK(keeps(load_hit | PERF_MEM_S(LVL, L2)));
  CHECK(keeps(load_hit | PERF_MEM_S(LVL, LOC_RAM)));
}

TEST_CASE("multiplexed events pass only if scaling makes up for the time without a counter") {
  if (skips_without_kernels()) return;
  Instrument pebs = instrument_of(intel(0x55), "pebs-loads");
  pebs.absence.clear();
  const bool is_scaled = GENERATE(true, false);
  const Results results = rate("events", pebs, [&](const Instrument& used, Trial trial) {
    trial.watch = Watch::not_at_all;
    trial.workload.cpu_time = millisecond;
    Observation seen = really_observe(used, trial);
    const double with_a_counter = std::min(1.0, 4 / static_cast<double>(trial.events));
    const double periods =
        over_threads(seen, &ThreadTruth::iterations) / static_cast<double>(trial.period);
    for (const double in_an_iteration : {4, 3, 4, 3, 2, 1})
      seen.events.push_back(
          {periods * in_an_iteration * with_a_counter, is_scaled ? 1 / with_a_counter : 1});
    return seen;
  });
  CHECK(mean_of(results, "worst event, of expected") == Approx(100));
  CHECK(results.count(Verdict::fail) == (is_scaled ? 0 : 2));
}

TEST_CASE("a verdict is unclear while the runs' spread reaches across a bound") {
  const auto verdict = [](Series values, Target target) {
    return Measurement{.values = std::move(values), .target = target}.verdict();
  };
  CHECK(verdict({99.5, 99.5}, around(100, 1)) == Verdict::pass);
  CHECK(verdict({98.9, 98.9}, around(100, 1)) == Verdict::fail);
  CHECK(verdict({90, 110}, around(100, 1)) == Verdict::unclear);
  CHECK(verdict({50, 56}, {.highest = 50}) == Verdict::unclear);
  CHECK(verdict({1, 2}, {.highest = 50}) == Verdict::pass);
  CHECK(verdict({1, 2}, {.expected = 50}) == Verdict::none);
}
