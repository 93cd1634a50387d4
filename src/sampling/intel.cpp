#include "sampling/intel.h"

#include <algorithm>
#include <array>

namespace tierwise::sampling {
namespace {

using trace::Access;
using trace::Cost;

constexpr auto xeon_phi = std::to_array<unsigned>({0x57, 0x85});
constexpr auto alder_and_raptor_lake = std::to_array<unsigned>({0x97, 0x9a, 0xb7, 0xba, 0xbf});
constexpr unsigned alder_lake_n = 0xbe;  // E-cores only
constexpr auto haswell_to_comet_lake = std::to_array<unsigned>({
    0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56,  // Haswell, Broadwell
    0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6,        // Skylake to Cooper and Comet Lake
});
constexpr auto ice_to_rocket_lake =
    std::to_array<unsigned>({0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7});
constexpr auto sapphire_to_granite_rapids = std::to_array<unsigned>({0x8f, 0xcf, 0xad, 0xae});

constexpr double peak_accesses = 2;            // all loads, or all stores
constexpr double peak_timed_loads = 0.005;     // the CPU times only a few of its loads
constexpr std::uint64_t shortest_period = 32;  // Haswell and Nehalem refuse less

bool is_among(const Machine& machine, const auto& models) {
  return machine.family == 6 && std::ranges::count(models, machine.model) != 0;
}

bool has_big_cores(const Machine& machine) {
  return is_among(machine, haswell_to_comet_lake) || is_among(machine, ice_to_rocket_lake) ||
         is_among(machine, sapphire_to_granite_rapids);
}

std::uint64_t code_of(const perf_event_attr& attributes) { return attributes.config & 0xffff; }

bool is_load_latency(const perf_event_attr& attributes) {
  return code_of(attributes) == 0x01cd || code_of(attributes) == 0x05d0;
}

bool is_any_store(const perf_event_attr& attributes) {
  const std::uint64_t code = code_of(attributes);
  return code == 0x82d0 || code == 0x02cd || code == 0x06d0;
}

// A period meant for misses would flood the buffer with an event that counts hits too.
double peak_of(const perf_event_attr& attributes) {
  if (is_load_latency(attributes)) return peak_timed_loads;
  const std::uint64_t code = code_of(attributes);
  // All loads, all accesses, and loads that hit L1.
  const bool counts_hits = code == 0x81d0 || code == 0x83d0 || code == 0x01d1;
  return counts_hits || is_any_store(attributes) ? peak_accesses : peak_misses;
}

// The older store event tells only whether L1 had the line.
bool has_store_levels(const Pmu& pmu) {
  return pmu.events.contains("mem-stores") && code_of(pmu.encode("mem-stores")) != 0x82d0;
}

// 2 has no skid. 3 would need counter 0, which load latency cannot use.
unsigned precision_of(const Pmu& pmu) {
  const auto most = pmu.caps.find("max_precise");
  return most == pmu.caps.end() ? 2 : std::min(2, std::stoi(most->second));
}

void require_pebs(const Machine& machine) {
  const auto is_precise = [](const auto& it) { return precision_of(it.second) > 0; };
  if (machine.vendor != Vendor::intel || machine.pmus.empty() ||
      !std::ranges::all_of(machine.pmus, is_precise)) {
    throw Absent("this machine shows no Intel PEBS",
                 "it needs an Intel CPU and, in a virtual machine, a host that passes PEBS on");
  }
}

Event precise_event(const Pmu& pmu, std::string name, perf_event_attr attributes, Reading reading) {
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  attributes.precise_ip = precision_of(pmu);
  Event event = address_event(std::move(name), attributes, reading,
                              {.peak = peak_of(attributes), .least = shortest_period});
  event.cpus = pmu.cpus;
  if (is_load_latency(attributes) && pmu.events.contains("mem-loads-aux")) {
    event.leader = pmu.encode("mem-loads-aux");
    event.leader->exclude_kernel = 1;
    event.leader->exclude_hv = 1;
  }
  return event;
}

// Loads that missed the last cache. Their code differs between CPUs, so it is never guessed.
std::optional<perf_event_attr> miss_event(const Machine& machine, const std::string& kind,
                                          const Pmu& pmu, const Encoder& encode) {
  if (is_among(machine, alder_and_raptor_lake) || is_among(machine, std::array{alder_lake_n})) {
    const bool is_small = kind == "cpu_atom" || machine.model == alder_lake_n;
    return pmu.encode(is_small ? "event=0xd1,umask=0x80" : "event=0xd1,umask=0x20");
  }
  const bool is_phi = is_among(machine, xeon_phi);
  if (!is_phi && !has_big_cores(machine)) return std::nullopt;
  for (const char* name : {is_phi ? "MEM_UOPS_RETIRED:L2_MISS_LOADS" : "MEM_LOAD_RETIRED:L3_MISS",
                           "MEM_LOAD_UOPS_RETIRED:L3_MISS"}) {
    if (const auto known = encode(name)) return known;
  }
  return pmu.encode(is_phi ? "event=0x04,umask=0x04" : "event=0xd1,umask=0x20");
}

void require_alias(const Pmu& pmu, const std::string& alias) {
  if (pmu.events.contains(alias)) return;
  throw Error("the kernel offers no " + alias + " event for this CPU",
              "name another in TIERWISE_EVENT, or use a newer kernel");
}

Event store_event(const Pmu& pmu, Keep keep) {
  require_alias(pmu, "mem-stores");
  return precise_event(pmu, "stores", pmu.encode("mem-stores"),
                       {.access = Access::store, .keep = keep});
}

Recipe latency_recipe(const Machine& machine) {
  Recipe recipe{.description = {.name = "pebs", .cost = Cost::latency}};
  for (const auto& [kind, pmu] : machine.pmus) {
    require_alias(pmu, "mem-loads");
    // No memory answers within 64 cycles, and most hits do.
    recipe.events.push_back(precise_event(pmu, "load latency", pmu.encode("mem-loads,ldlat=64"),
                                          {.keep = Keep::from_memory, .cost = Cost::latency}));
  }
  return recipe;
}

}  // namespace

Recipe pebs_recipe(const Machine& machine, Goal goal, const Encoder& encode) {
  require_pebs(machine);
  if (goal == Goal::latency) return latency_recipe(machine);
  Recipe recipe{.description = {.name = "pebs", .cost = Cost::misses}};
  for (const auto& [kind, pmu] : machine.pmus) {
    if (goal == Goal::stores) {
      recipe.events.push_back(store_event(pmu, Keep::unless_cached));
      continue;
    }
    const auto misses = miss_event(machine, kind, pmu, encode);
    // On every kind of core, since misses and latency do not add up.
    if (!misses) return latency_recipe(machine);
    recipe.events.push_back(precise_event(pmu, "load misses", *misses, {}));
    if (has_store_levels(pmu)) recipe.events.push_back(store_event(pmu, Keep::from_memory));
  }
  return recipe;
}

Recipe pebs_recipe(const Machine& machine, const std::string& name,
                   const std::vector<perf_event_attr>& encodings) {
  require_pebs(machine);
  const bool is_timed = std::ranges::all_of(encodings, is_load_latency);
  const bool is_store = std::ranges::all_of(encodings, is_any_store);
  const Reading reading{.access = is_store ? Access::store : Access::unknown,
                        .keep = is_timed ? Keep::from_memory : Keep::unless_cached,
                        .cost = is_timed ? Cost::latency : Cost::misses};
  Recipe recipe{.description = {.name = "pebs", .cost = reading.cost}};
  for (const auto& [kind, pmu] : machine.pmus) {
    const auto own = std::ranges::find(encodings, pmu.type, &perf_event_attr::type);
    if (own == encodings.end()) {
      recipe.description.note = name + " does not sample the cores of " + kind;
      recipe.covers_all_cores = false;
      continue;
    }
    recipe.events.push_back(precise_event(pmu, name, *own, reading));
  }
  if (recipe.events.empty())
    throw Error(name + " reports no addresses", "name a precise load or store event of the cores");
  return recipe;
}

Event retired_event(const Machine& machine, Retired kind) {
  require_pebs(machine);
  if (!has_big_cores(machine) &&
      !(is_among(machine, alder_and_raptor_lake) && machine.pmus.contains("cpu_core"))) {
    throw Absent("the codes of this CPU's retired instructions and loads are not known",
                 "they are from Haswell to Granite Rapids and Raptor Lake");
  }
  // Before Ice Lake, the plain counts of instructions and of branches are not precise events.
  const bool is_old = is_among(machine, haswell_to_comet_lake);
  const std::array terms{
      is_old || is_among(machine, ice_to_rocket_lake) ? "event=0xc0,umask=0x01" : "umask=0x01",
      "event=0xd0,umask=0x81",
      "event=0xd1,umask=0x08",
      "event=0xd0,umask=0x82",
      is_old ? "event=0xc4,umask=0x04" : "event=0xc4",
      "event=0xc4,umask=0x20",
      "event=0xc4,umask=0x08",
      "event=0xd0,umask=0x21"};
  const Pmu& pmu = machine.pmus.at(machine.pmus.contains("cpu") ? "cpu" : "cpu_core");
  const std::string code = terms.at(raw(kind));
  return precise_event(pmu, code, pmu.encode(code), {});
}

}  // namespace tierwise::sampling
