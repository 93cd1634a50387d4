#include "kernel-bench/host.h"

#include <sched.h>
#include <sys/utsname.h>

#include <array>
#include <fstream>
#include <map>

#include "base/size.h"
#include "sampling/machine.h"

namespace tierwise::bench {
namespace {

// Linux can be built for eight times as many CPUs as one cpu_set_t holds.
using CpuMask = std::array<cpu_set_t, 8>;

// The rest of the first line that holds `key`.
std::string text_after(const std::string& file, std::string_view key = "") {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (const std::size_t at = line.find(key); at != std::string::npos)
      return line.substr(std::min(line.find_first_not_of(" \t:", at + key.size()), line.size()));
  }
  return {};
}

struct CgroupFiles {
  const char* controller;  // as in /proc/self/cgroup
  const char* mount;
  const char* limit;
  const char* usage;
  const char* reclaimable;
};

constexpr std::array<CgroupFiles, 3> cgroup_files{{
    {"0::", "", "/memory.max", "/memory.current", "inactive_file"},
    {"0::", "", "/memory.high", "/memory.current", "inactive_file"},
    {":memory:", "/memory", "/memory.limit_in_bytes", "/memory.usage_in_bytes",
     "total_inactive_file"},
}};

// Each group up to the root may have a limit. In a container, ours is mounted as the root.
std::uint64_t room_in_cgroups(const std::string& root, const CgroupFiles& files) {
  std::uint64_t room = UINT64_MAX;
  std::string group = text_after(root + "/proc/self/cgroup", files.controller) + "/";
  for (std::size_t slash = 0; (slash = group.rfind('/')) != std::string::npos;) {
    group.resize(slash);
    const std::string folder = root + "/sys/fs/cgroup" + files.mount + group;
    const std::uint64_t limit = number_after(folder + files.limit, "");
    if (limit == 0) continue;
    const std::uint64_t reach = limit + number_after(folder + "/memory.stat", files.reclaimable);
    room = std::min(room, reach - std::min(reach, number_after(folder + files.usage, "")));
  }
  return room;
}

std::string node_file(std::uint32_t node, const char* name) {
  return "/sys/devices/system/node/node" + std::to_string(node) + "/" + name;
}

}  // namespace

Host describe_host() {
  utsname system{};
  uname(&system);
  std::string cpu = text_after("/proc/cpuinfo", "model name");
  if (cpu.empty()) cpu = static_cast<const char*>(system.machine);
  if (const std::string family = text_after("/proc/cpuinfo", "cpu family"); !family.empty())
    cpu += " (family " + family + ", model " + text_after("/proc/cpuinfo", "model\t") + ")";
  if (!text_after("/proc/cpuinfo", " hypervisor").empty()) cpu += ", virtual";
  const std::string huge_pages = text_after("/sys/kernel/mm/transparent_hugepage/enabled", "[");
  const std::vector<unsigned> cpus = allowed_cpus();
  return {.cpu = cpu,
          .cpus = cpus.size(),
          .last_cache_bytes = last_cache_bytes(cpus),
          .memory_bytes = number_after("/proc/meminfo", "MemTotal") * KiB,
          .free_bytes = free_bytes(),
          .kernel = static_cast<const char*>(system.release),
          .ticks_per_second = (second + (tick() / 2)) / tick(),
          .huge_pages = huge_pages.empty() ? "never" : huge_pages.substr(0, huge_pages.find(']')),
          .perf_event_paranoid = text_after("/proc/sys/kernel/perf_event_paranoid")};
}

std::vector<unsigned> allowed_cpus() {
  CpuMask mask{};
  sched_getaffinity(0, sizeof mask, mask.data());
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < mask.size() * CPU_SETSIZE; ++cpu)
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  return cpus;
}

void pin(pid_t thread, unsigned cpu) {
  CpuMask mask{};
  CPU_SET_S(cpu, sizeof mask, mask.data());
  sched_setaffinity(thread, sizeof mask, mask.data());
}

std::vector<unsigned> cpus_of_node(std::uint32_t node) {
  return sampling::numbers_in(text_after(node_file(node, "cpulist")));
}

std::uint64_t last_cache_bytes(std::span<const unsigned> cpus) {
  std::map<std::string, std::uint64_t> by_users;
  for (const unsigned cpu : cpus) {
    const std::string caches = "/sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/cache/index";
    for (int index = 4; index >= 0; --index) {
      const std::string cache = caches + std::to_string(index);
      const std::uint64_t size = number_after(cache + "/size", "") * KiB;
      if (size == 0) continue;
      by_users[text_after(cache + "/shared_cpu_list")] = size;
      break;
    }
  }
  std::uint64_t bytes = 0;
  for (const auto& [users, size] : by_users) bytes += size;
  return bytes;
}

std::uint64_t free_bytes(const std::string& root) {
  std::uint64_t bytes = number_after(root + "/proc/meminfo", "MemAvailable") * KiB;
  for (const CgroupFiles& files : cgroup_files)
    bytes = std::min(bytes, room_in_cgroups(root, files));
  return bytes;
}

std::uint64_t free_bytes_of_node(std::uint32_t node) {
  return number_after(node_file(node, "meminfo"), "MemFree") * KiB;
}

std::uint64_t number_after(const std::string& file, std::string_view key) {
  return std::strtoull(text_after(file, key).c_str(), nullptr, 10);
}

Nanoseconds tick() {
  timespec resolution{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
  return resolution.tv_nsec;
}

}  // namespace tierwise::bench
