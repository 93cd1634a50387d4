// The events that each generation of CPU gets. The PMUs are as Linux 6.12 shows them.
#include <catch2/catch.hpp>
#include <fstream>

#include "../scratch.h"
#include "sampling/amd.h"
#include "sampling/intel.h"
#include "sampling/named_event.h"

using namespace tierwise;
using namespace tierwise::sampling;
using Catch::Contains;
using trace::Cost;

namespace {

using Configs = std::vector<std::uint64_t>;

Pmu core(Pmu::Files events, std::uint32_t type = 4, std::string cpus = "") {
  return {.type = type,
          .format = {{"event", "config:0-7"}, {"umask", "config:8-15"}, {"ldlat", "config1:0-15"}},
          .events = std::move(events),
          .caps = {{"max_precise", "3"}},
          .cpus = std::move(cpus)};
}

Pmu big_core(const std::string& stores = "event=0xcd,umask=0x2") {
  return core({{"mem-loads", "event=0xcd,umask=0x1,ldlat=3"}, {"mem-stores", stores}});
}

Pmu skylake() { return big_core("event=0xd0,umask=0x82"); }

Pmu golden_cove() {
  Pmu pmu = big_core();
  pmu.events["mem-loads-aux"] = "event=0x03,umask=0x82";
  return pmu;
}

Machine intel(unsigned model, Pmu pmu) {
  return {.vendor = Vendor::intel, .family = 6, .model = model, .pmus = {{"cpu", std::move(pmu)}}};
}

Machine hybrid(unsigned model) {
  Machine machine = intel(model, {});
  machine.pmus = {{"cpu_core", golden_cove()},
                  {"cpu_atom", core({{"mem-loads", "event=0xd0,umask=0x5,ldlat=3"},
                                     {"mem-stores", "event=0xd0,umask=0x6"}},
                                    7, "4-11")}};
  machine.pmus["cpu_core"].cpus = "0-3";
  return machine;
}

Machine zen(int generation, const std::string& kernel = "6.12.0") {
  Pmu ibs{.type = 11, .format = {{"cnt_ctl", "config:19"}}};
  if (generation >= 4) ibs.format["l3missonly"] = "config:16";
  if (kernel == "6.15.0") ibs.format["swfilt"] = "config2:0";
  if (kernel == "6.15.0" && generation >= 5) ibs.format["ldlat"] = "config1:0-11";
  return {.vendor = Vendor::amd,
          .kernel = kernel,
          .may_sample_kernel = true,
          .pmus = {{"ibs_op", ibs}}};
}

std::optional<perf_event_attr> no_library(const std::string& /*name*/) { return std::nullopt; }

Encoder libpfm_on(const char* pmu) {
  return [pmu](const std::string& name) {
    setenv("LIBPFM_FORCE_PMU", pmu, 1);
    const auto attributes = encode_with_libpfm(name);
    unsetenv("LIBPFM_FORCE_PMU");
    return attributes;
  };
}

Configs configs(const Recipe& recipe) {
  Configs all;
  for (const Event& event : recipe.events) {
    if (event.leader) all.push_back(event.leader->config);
    all.push_back(event.attributes.config);
  }
  return all;
}

Configs pebs(const Machine& machine, Goal goal = Goal::misses) {
  return configs(pebs_recipe(machine, goal, no_library));
}

// Of a sample that stands for 1000 events, with a latency of 300 cycles; 0 if it is dropped.
std::uint64_t weight(const Event& event, std::uint64_t data_source, std::uint64_t address = 4096) {
  RawSample raw{.sample = {.weight = 1000}};
  const PerfSample sample{.address = address, .weight = 300, .data_source = data_source};
  return event.complete(sample, raw) ? raw.sample.weight : 0;
}

constexpr std::uint64_t ram_load = 0x1a49081042, ram_store = 0x1a49081044, l3_load = 0x10650100842,
                        l1_store = 0x229080144, far_store = 0x1e29080024, unsaid = 0x1e05080021;

}  // namespace

TEST_CASE("each Intel generation samples load misses, and stores where they have a level") {
  CHECK(pebs(intel(0x57, core({}))) == Configs{0x0404});
  for (const unsigned model : {0x3f, 0x4f, 0x55, 0x6a})
    CHECK(pebs(intel(model, skylake())) == Configs{0x20d1});
  for (const unsigned model : {0x8f, 0xcf})
    CHECK(pebs(intel(model, golden_cove())) == Configs{0x20d1, 0x02cd});
  CHECK(pebs(intel(0xad, big_core())) == Configs{0x20d1, 0x02cd});
  CHECK(pebs(hybrid(0xba)) == Configs{0x80d1, 0x06d0, 0x20d1, 0x02cd});
  CHECK(pebs(intel(0x55, skylake()), Goal::stores) == Configs{0x82d0});
}

TEST_CASE("libpfm4 and sysfs agree on the miss event") {
  const auto [pmu, model] = GENERATE(table<const char*, unsigned>(
      {{"knl", 0x57}, {"hsw_ep", 0x3f}, {"skx", 0x55}, {"icx", 0x6a}, {"spr", 0x8f}}));
  const Machine machine = intel(model, core({}));
  bool was_known = false;
  const auto encode = [&, library = libpfm_on(pmu)](const std::string& name) {
    const auto attributes = library(name);
    was_known |= attributes.has_value();
    return attributes;
  };
  CHECK(configs(pebs_recipe(machine, Goal::misses, encode)) == pebs(machine));
  CHECK(was_known);
}

TEST_CASE("load latency follows its auxiliary event where the kernel has one") {
  CHECK(pebs(intel(0x55, skylake()), Goal::latency) == Configs{0x01cd});
  CHECK(pebs(intel(0x8f, golden_cove()), Goal::latency) == Configs{0x8203, 0x01cd});
  CHECK(pebs(hybrid(0xba), Goal::latency) == Configs{0x05d0, 0x8203, 0x01cd});
  CHECK(pebs(intel(0xad, big_core()), Goal::latency) == Configs{0x01cd});
  CHECK_THROWS_WITH(pebs(intel(0x57, core({})), Goal::latency), Contains("no mem-loads"));
}

TEST_CASE("a CPU whose miss event is unknown samples latency on every kind of core") {
  Machine machine = hybrid(GENERATE(0xaa, 0xbd, 0xfe));
  machine.pmus["cpu_core"].events.erase("mem-loads-aux");  // gone since Meteor Lake
  const Recipe recipe = pebs_recipe(machine, Goal::misses, no_library);
  CHECK(recipe.description.cost == Cost::latency);
  REQUIRE(configs(recipe) == Configs{0x05d0, 0x01cd});
  CHECK(recipe.events[0].attributes.type == 7);
  CHECK(recipe.events[0].cpus == "4-11");
  for (const Event& event : recipe.events) {
    CHECK(event.attributes.config1 == 64);
    CHECK(+event.attributes.precise_ip == 2);
    CHECK(+event.attributes.exclude_kernel == 1);
    CHECK(weight(event, ram_load) == 300'000);
    CHECK(weight(event, l3_load) == 0);
  }
}

TEST_CASE("load misses and stores that reach memory weigh alike, and hits weigh nothing") {
  const Recipe recipe = pebs_recipe(intel(0x8f, golden_cove()), Goal::misses, no_library);
  CHECK(weight(recipe.events[0], unsaid) == 1000);
  CHECK(weight(recipe.events[0], unsaid, 0) == 0);
  CHECK(weight(recipe.events[1], ram_store) == 1000);
  CHECK(weight(recipe.events[1], ram_load) == 1000);  // as an E-core may mark a store
  CHECK(weight(recipe.events[1], l1_store) == 0);
}

TEST_CASE("a store of unknown source is not added to the load misses") {
  constexpr std::uint64_t unknown_store = 0x10628080084;
  const Machine machine = intel(0x8f, golden_cove());
  CHECK(weight(pebs_recipe(machine, Goal::misses, no_library).events[1], unknown_store) == 0);
  CHECK(weight(pebs_recipe(machine, Goal::stores, no_library).events[0], unknown_store) == 1000);
}

TEST_CASE("no PEBS period is shorter than Haswell takes") {
  const Goal goal = GENERATE(Goal::misses, Goal::latency, Goal::stores);
  CHECK(pebs_recipe(intel(0x3f, skylake()), goal, no_library).events[0].rate.allowed(15) == 32);
}

TEST_CASE("a guest without PEBS, or another vendor's CPU, has none to offer") {
  Machine guest = intel(0x55, skylake());
  CHECK_THROWS_AS(ibs_recipe(guest, Goal::misses), Absent);
  guest.pmus["cpu"].caps["max_precise"] = "0";
  CHECK_THROWS_AS(pebs(guest), Absent);
  CHECK_THROWS_AS(pebs(zen(4)), Absent);
  CHECK_THROWS_AS(pebs({}), Absent);
}

TEST_CASE("IBS is good enough for auto only where it picks out misses") {
  CHECK_FALSE(ibs_picks_misses(zen(3)));
  CHECK_FALSE(ibs_picks_misses(Machine{}));
  CHECK(ibs_picks_misses(zen(4)));
}

TEST_CASE("each Zen generation opens one IBS event, with the filters that it has") {
  CHECK(configs(ibs_recipe(zen(GENERATE(2, 3)), Goal::misses)) == Configs{0x80000});
  CHECK(configs(ibs_recipe(zen(4), Goal::misses)) == Configs{0x90000});
  CHECK(configs(ibs_recipe(zen(4), Goal::stores)) == Configs{0x80000});

  const Event old = ibs_recipe(zen(4), Goal::misses).events.at(0);
  CHECK(old.attributes.type == 11);
  CHECK(old.attributes.exclude_kernel + old.attributes.exclude_hv + old.attributes.exclude_guest ==
        0);
  CHECK(old.rate.allowed(1) == 144);
  CHECK(old.rate.allowed(1001) == 1008);

  const perf_event_attr latest = ibs_recipe(zen(5, "6.15.0"), Goal::latency).events[0].attributes;
  CHECK(Configs{latest.config, latest.config1, latest.config2, latest.exclude_kernel} ==
        Configs{0x90000, 128, 1, 1});
}

TEST_CASE("IBS keeps loads from memory, or on request the stores that miss") {
  const Event loads = ibs_recipe(zen(3), Goal::misses).events[0];
  CHECK(weight(loads, ram_load) == 1000);
  for (const std::uint64_t word : {l3_load, far_store, unsaid}) CHECK(weight(loads, word) == 0);
  const Event stores = ibs_recipe(zen(3), Goal::stores).events[0];
  CHECK(weight(stores, far_store) == 1000);
  for (const std::uint64_t word : {l1_store, ram_load, unsaid}) CHECK(weight(stores, word) == 0);
}

TEST_CASE("IBS says which kernel or permission it needs") {
  CHECK_THROWS_WITH(ibs_recipe(zen(3, "6.1.0-18-amd64"), Goal::misses), Contains("Linux 6.2"));
  CHECK_NOTHROW(ibs_recipe(zen(3, "5.14.0-427.el9.x86_64"), Goal::misses));
  for (Machine machine : {zen(3), zen(3, "6.15.0")}) {
    machine.may_sample_kernel = false;
    if (machine.kernel == "6.15.0") {
      CHECK_NOTHROW(ibs_recipe(machine, Goal::misses));
    } else {
      CHECK_THROWS_WITH(ibs_recipe(machine, Goal::misses), Contains("perf_event_paranoid=1"));
    }
  }
}

TEST_CASE("a user may name an event as libpfm4, sysfs or perf does") {
  const Machine machine = intel(0x8f, golden_cove());
  const auto named = [&](const char* name) {
    return named_recipe(machine, name, libpfm_on("spr"));
  };
  CHECK(configs(named("mem_load_l3_miss_retired:remote_dram")) == Configs{0x02d3});
  CHECK(configs(named("cpu/event=0xd3,umask=1/")) == Configs{0x01d3});
  const Recipe timed = named("mem_trans_retired:load_latency:ldlat=200");
  CHECK(configs(timed) == Configs{0x8203, 0x01cd});
  CHECK(timed.events[0].attributes.config1 == 200);
  CHECK(timed.description.cost == Cost::latency);
  CHECK(configs(named_recipe(hybrid(0xba), "mem-stores", no_library)) == Configs{0x06d0, 0x02cd});
  CHECK_THAT(named_recipe(hybrid(0xba), "cpu_core/mem-stores/", no_library).description.note,
             Contains("cpu_atom"));
  CHECK(configs(named_recipe(zen(4), "ibs_op/l3missonly/", no_library)) == Configs{0x10000});

  CHECK_THROWS_WITH(named("guess"), Contains("no event 'guess'"));
  for (const char* name : {"cpu/event=0x100/", "cpu/colour=1/", "cpu/event=x/", "cpu/event=/"})
    CHECK_THROWS_WITH(named(name), Contains("cannot have"));
}

TEST_CASE("libpfm4's STORE_SAMPLE becomes the event that the kernel knows") {
  const Recipe recipe = named_recipe(intel(0x8f, golden_cove()),
                                     "spr::mem_trans_retired:store_sample", libpfm_on("spr"));
  CHECK(configs(recipe) == Configs{0x02cd});
}

TEST_CASE("a named event starts at a period that suits how often it happens") {
  const auto peak = [](const Machine& machine, const char* name) {
    return named_recipe(machine, name, libpfm_on("skx")).events[0].rate.peak;
  };
  const Machine machine = intel(0x55, skylake());
  for (const char* name : {"mem-stores", "mem_inst_retired:all_loads", "mem_load_retired:l1_hit"})
    CHECK(peak(machine, name) > 10 * peak_misses);
  CHECK(peak(machine, "mem_load_retired:l3_miss") == peak_misses);
  CHECK(peak(zen(5, "6.15.0"), "ibs_op/ldlat=256/") == peak_misses);
}

TEST_CASE("a named store event gives stores, though an E-core marks them as loads") {
  RawSample raw{.sample = {.weight = 1}};
  const Recipe recipe = named_recipe(hybrid(0xba), "mem-stores", no_library);
  REQUIRE(recipe.events[0].complete({.address = 4096, .data_source = ram_load}, raw));
  CHECK(raw.sample.access == trace::Access::store);
}

TEST_CASE("time on cores that a named event leaves out is not taken for multiplexing") {
  CHECK(named_recipe(hybrid(0xba), "mem-stores", no_library).covers_all_cores);
  CHECK_FALSE(named_recipe(hybrid(0xba), "cpu_core/mem-stores/", no_library).covers_all_cores);
}

TEST_CASE("a machine is described from sysfs") {
  const testing::Scratch sysfs;
  const auto write = [&](const std::string& name, const char* text) {
    std::filesystem::create_directories((sysfs / name).parent_path());
    std::ofstream(sysfs / name) << text << '\n';
  };
  CHECK(describe_machine(sysfs.path()).pmus.empty());
  const std::string devices = "bus/event_source/devices/";
  write("devices/system/cpu/modalias", "cpu:type:x86,ven0000fam0006mod00BA:feature:,0000");
  write(devices + "cpu_core/type", "4");
  write(devices + "cpu_core/cpus", "0-1,4");
  write(devices + "cpu_core/format/event", "config:0-7,32-35");
  write(devices + "cpu_core/events/wide", "event=0x1c2");
  write(devices + "cpu_atom/type", "7");
  write(devices + "cpu_atom/cpus", "");

  const Machine machine = describe_machine(sysfs.path());
  CHECK(machine.vendor == Vendor::intel);
  CHECK(machine.model == 0xba);
  REQUIRE(machine.pmus.size() == 1);
  CHECK(numbers_in(machine.pmus.at("cpu_core").cpus) == std::vector<unsigned>{0, 1, 4});
  CHECK(machine.pmus.at("cpu_core").encode("wide").config == 0x1000000c2);
}
