#include "kernel-bench/tiers/loops.h"

#include "kernel-bench/mapping.h"

namespace tierwise::bench {

void triad(double* __restrict sums, const double* __restrict first, const double* __restrict second,
           std::uint64_t count) {
  for (std::uint64_t i = 0; i < count; ++i) sums[i] = first[i] + (3.0 * second[i]);
}

const void* follow_links(const void* start, std::uint64_t steps) {
  for (; steps != 0; --steps) start = *static_cast<const void* const volatile*>(start);
  return start;
}

std::uint64_t read_lines(const char* memory, std::uint64_t size, std::uint64_t offset,
                         std::uint64_t count) {
  for (; count != 0; --count, offset = next_slot(offset, size, cache_line)) [[maybe_unused]]
    const char byte = *static_cast<const volatile char*>(memory + offset);
  return offset;
}

std::uint64_t write_lines(char* memory, std::uint64_t size, std::uint64_t offset,
                          std::uint64_t count) {
  for (; count != 0; --count, offset = next_slot(offset, size, cache_line))
    *static_cast<volatile char*>(memory + offset) = 1;
  return offset;
}

}  // namespace tierwise::bench
