// All that the choice of hardware events depends on, so that any machine can be described in a
// test.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tierwise::sampling {

// Reads a list as sysfs writes it: "0-3,8".
std::vector<unsigned> numbers_in(const std::string& ranges);

// A folder in /sys/bus/event_source/devices.
struct Pmu {
  using Files = std::map<std::string, std::string, std::less<>>;

  std::uint32_t type = 0;
  Files format;
  Files events;
  Files caps;
  std::string cpus;  // such as "0-3,8", on hybrid CPUs only

  // `terms` are as in perf: "mem-loads,ldlat=64". Throws Error.
  [[nodiscard]] perf_event_attr encode(std::string_view terms) const;
};

enum class Vendor : std::uint8_t { other, intel, amd };

struct Machine {
  Vendor vendor = Vendor::other;
  unsigned family = 0;
  unsigned model = 0;
  std::string kernel;               // its release
  bool may_sample_kernel = false;   // by kernel.perf_event_paranoid or by privilege
  std::map<std::string, Pmu> pmus;  // those of the cores, ibs_op and ibs_fetch
};

// Takes microseconds where there is no PMU.
Machine describe_machine(const std::filesystem::path& sysfs = "/sys");

}  // namespace tierwise::sampling
