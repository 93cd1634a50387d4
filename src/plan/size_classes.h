// The sizes that packed blocks come in: steps of 16 bytes up to 256, then eight to each doubling.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace tierwise::plan {

// Smaller blocks share their page with too much else to be placed by binding it.
inline constexpr std::uint64_t smallest_block = 4096;

// Each site and class takes whole spans.
inline constexpr std::uintptr_t span_size = std::uintptr_t{64} << 10;

using SizeClass = std::uint8_t;
inline constexpr std::size_t class_count = 48;
inline constexpr std::size_t granule = 16;

inline constexpr auto class_sizes = [] {
  std::array<std::uint16_t, class_count> sizes{};
  std::size_t size = 0;
  for (std::uint16_t& entry : sizes) entry = size += std::max(granule, std::bit_floor(size) / 8);
  return sizes;
}();
static_assert(class_sizes.back() == smallest_block);

// One entry for each number of granules that a small block may take.
template <class Entry>
using BySize = std::array<Entry, (smallest_block / granule) + 1>;
constexpr std::size_t granules_in(std::size_t size) { return (size + granule - 1) / granule; }

// Any power of two that divides `size` also divides the size of its class.
inline SizeClass class_of(std::size_t size) {
  static constexpr auto classes = [] {
    BySize<SizeClass> table{};
    for (std::size_t count = 0; count < table.size(); ++count) {
      table[count] = std::ranges::lower_bound(class_sizes, count * granule) - class_sizes.begin();
    }
    return table;
  }();
  return classes[granules_in(size)];
}

}  // namespace tierwise::plan
