// Reads perf's data_src word, which says what a sampled access was and what served it.
//
// The word has two encodings of the level, flags and a number, and drivers fill either or both.
// Memory is flagged as a HIT. Constants are spelled out, since older headers lack some.
#pragma once

#include <cstdint>

#include "trace/records.h"

namespace tierwise::sampling {

enum class Served : std::uint8_t {
  unsaid,      // the event reports no level
  cache,       // any cache, another socket's too; or a device, which no plan can move
  further_on,  // it missed L1 or L2, or its line was on its way, and the word says no more
  memory,      // DRAM, CXL or persistent memory, near or far; or it missed the last cache
};

struct DataSource {
  trace::Access access = trace::Access::unknown;  // load, store, or unknown
  Served served = Served::unsaid;

  bool operator==(const DataSource&) const = default;
};

namespace data_src {

constexpr std::uint64_t load = 0x2, store = 0x4;
// mem_lvl, from bit 5
constexpr std::uint64_t miss = 0x4, fill_buffer = 0x10, l3 = 0x40, any_ram = 0x380;
constexpr std::uint64_t any_level = 0x3ff8;
constexpr std::uint64_t snooped_modified_line = 0x10 << 19;
// mem_lvl_num, from bit 33
enum Number : std::uint8_t {
  unset = 0,
  level_3 = 3,
  level_4 = 4,
  l2_miss_buffer = 5,
  memory_side_cache = 6,
  cxl = 9,
  l1_miss_buffer = 12,
  ram = 13,
  pmem = 14,
  not_available = 15,
};

constexpr Served served_by(std::uint64_t flags, std::uint64_t number) {
  // Flags first: before Skylake, one code for remote DRAM has the number of L3.
  if ((flags & any_ram) != 0) return Served::memory;
  if (number == ram || number == pmem || number == cxl || number == memory_side_cache)
    return Served::memory;
  if ((flags & miss) != 0 && ((flags & l3) != 0 || number == level_3 || number == level_4))
    return Served::memory;
  if ((flags & any_level) == 0 && (number == unset || number == not_available))
    return Served::unsaid;
  if ((flags & (miss | fill_buffer)) != 0 || number == l1_miss_buffer || number == l2_miss_buffer)
    return Served::further_on;
  return Served::cache;
}

}  // namespace data_src

// Intel's code for an unknown source, which the kernel passes on as a miss of L3 with no level
// flag.
constexpr bool is_unknown_source(std::uint64_t word) {
  return (word >> 5 & 0x3fff) == data_src::miss && (word >> 33 & 0xf) == data_src::level_3;
}

// Whether an access that names its level was served from beyond L1, or waited for its line there.
constexpr bool missed_l1(std::uint64_t word) {
  constexpr std::uint64_t l1_flag = 0x8;
  constexpr std::uint64_t l1_number = 1;
  const std::uint64_t flags = word >> 5 & 0x3fff;
  const std::uint64_t number = word >> 33 & 0xf;
  const Served served = data_src::served_by(flags, number);
  if (served != Served::cache) return served != Served::unsaid;
  return (flags & l1_flag) == 0 && number != l1_number;
}

constexpr DataSource decode_data_source(std::uint64_t word) {
  DataSource source{.served = data_src::served_by(word >> 5 & 0x3fff, word >> 33 & 0xf)};
  // Lunar Lake reports a line taken from another core as an L3 miss.
  if ((word & data_src::snooped_modified_line) != 0 && (word >> 5 & data_src::l3) != 0)
    source.served = Served::cache;
  if ((word & data_src::load) != 0) source.access = trace::Access::load;
  if ((word & data_src::store) != 0) source.access = trace::Access::store;
  return source;
}

}  // namespace tierwise::sampling
