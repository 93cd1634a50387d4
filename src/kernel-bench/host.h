// What Linux says of this machine, and of our share of it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "kernel-bench/results.h"

namespace tierwise::bench {

Host describe_host();

std::vector<unsigned> allowed_cpus();
void pin(pid_t thread, unsigned cpu);

// The CPUs of a NUMA node itself.
std::vector<unsigned> cpus_of_node(std::uint32_t node);

// Of all the last-level caches that these CPUs use; 0 if the machine does not say.
std::uint64_t last_cache_bytes(std::span<const unsigned> cpus);

// What can be used without swapping, and without reaching a cgroup's limit. Tests give a `root`.
std::uint64_t free_bytes(const std::string& root = "");
std::uint64_t free_bytes_of_node(std::uint32_t node);

// The number after `key` in a file such as /proc/meminfo; 0 if there is none.
std::uint64_t number_after(const std::string& file, std::string_view key);

Nanoseconds tick();

}  // namespace tierwise::bench
