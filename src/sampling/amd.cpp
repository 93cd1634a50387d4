#include "sampling/amd.h"

#include <cstring>

namespace tierwise::sampling {
namespace {

using trace::Access;
using trace::Cost;

// In a nanosecond. Code that waits for memory stays well below this.
constexpr double peak_operations = 3;

const Pmu& require_ibs(const Machine& machine, const std::string& name = "ibs_op") {
  const auto found = machine.pmus.find(name);
  if (found == machine.pmus.end()) {
    throw Absent("this machine shows no AMD IBS",
                 "it needs an AMD CPU, no virtual machine, and IBS enabled in the firmware");
  }
  // Red Hat carries newer perf code in old kernels, so there the probe decides.
  if (strverscmp(machine.kernel.c_str(), "6.2") < 0 &&
      machine.kernel.find(".el") == std::string::npos) {
    throw Error("Linux " + machine.kernel + " gives no IBS addresses for a single process",
                "use Linux 6.2 or later");
  }
  if (!found->second.format.contains("swfilt") && !machine.may_sample_kernel) {
    throw Error("this kernel's IBS cannot leave out kernel code, which this user may not sample",
                "run sysctl kernel.perf_event_paranoid=1 as root, or use Linux 6.14 or later");
  }
  return found->second;
}

perf_event_attr encode_for_user_mode(const Pmu& pmu, const std::string& terms) {
  // Without the kernel's filter, any exclude bit is refused.
  const bool has_filter = pmu.format.contains("swfilt");
  perf_event_attr attributes = pmu.encode(has_filter ? "swfilt," + terms : terms);
  attributes.exclude_kernel = has_filter ? 1 : 0;
  return attributes;
}

// A core runs one IBS event at a time.
Recipe one_event(const Pmu& pmu, const std::string& terms, Reading reading) {
  const perf_event_attr attributes = encode_for_user_mode(pmu, terms);
  // One operation in each period is tagged, filtered or not, so a miss stands for a period of them.
  // A latency threshold, in config1, turns the filter on too.
  const bool only_misses =
      pmu.format.contains("l3missonly") &&
      ((attributes.config & pmu.encode("l3missonly").config) != 0 || attributes.config1 != 0);
  const Rate rate{.peak = only_misses ? peak_misses : peak_operations, .step = 16, .least = 144};
  reading.of_any_operation = true;
  return {.description = {.name = "ibs", .cost = reading.cost},
          .events = {address_event("ibs_op/" + terms + "/", attributes, reading, rate)}};
}

}  // namespace

bool ibs_picks_misses(const Machine& machine) {
  const auto found = machine.pmus.find("ibs_op");
  return found != machine.pmus.end() && found->second.format.contains("l3missonly");
}

Recipe ibs_recipe(const Machine& machine, Goal goal) {
  const Pmu& pmu = require_ibs(machine);
  // Counting cycles would favour whichever operation follows a stall.
  std::string terms = "cnt_ctl=1";
  // No level beyond L2 is reported for a store, so stores cannot be added to misses.
  if (goal == Goal::stores)
    return one_event(pmu, terms, {.access = Access::store, .keep = Keep::unless_cached});
  if (pmu.format.contains("l3missonly")) terms += ",l3missonly=1";
  if (goal == Goal::latency && pmu.format.contains("ldlat")) terms += ",ldlat=128";
  return one_event(
      pmu, terms,
      {.keep = Keep::from_memory, .cost = goal == Goal::latency ? Cost::latency : Cost::misses});
}

Recipe ibs_recipe(const Machine& machine, const std::string& terms) {
  return one_event(require_ibs(machine), terms, {.keep = Keep::from_memory});
}

Event ibs_fetch_event(const Machine& machine) {
  const Pmu& pmu = require_ibs(machine, "ibs_fetch");
  return address_event("ibs_fetch//", encode_for_user_mode(pmu, ""), {},
                       {.step = 16, .least = 144});
}

perf_event_attr fetch_counter(const Machine& machine) {
  const auto cores = machine.pmus.find("cpu");
  if (cores == machine.pmus.end())
    throw Absent("this machine has no counter of fetches", "it needs the cores' own counters too");
  perf_event_attr attributes = cores->second.encode("event=0x94,umask=0x07");
  attributes.exclude_kernel = 1;
  return attributes;
}

}  // namespace tierwise::sampling
