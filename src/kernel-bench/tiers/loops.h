// The loops that time a tier, compiled as STREAM usually is.
#pragma once

#include <cstdint>

namespace tierwise::bench {

inline constexpr std::uint64_t cache_line = 64;

void triad(double* sums, const double* first, const double* second, std::uint64_t count);

// Returns where it got to.
const void* follow_links(const void* start, std::uint64_t steps);

// These access `count` lines in the order of the walk, and none waits for another. They go on from
// `offset`, and return the next. `size` is a power of two.
std::uint64_t read_lines(const char* memory, std::uint64_t size, std::uint64_t offset,
                         std::uint64_t count);
std::uint64_t write_lines(char* memory, std::uint64_t size, std::uint64_t offset,
                          std::uint64_t count);

}  // namespace tierwise::bench
