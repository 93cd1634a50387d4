// The bytes of a trace file, for Writer and Reader alone.
//
// A file is `magic`, a version and chunks. A chunk is a length and a zstd frame with a checksum;
// it holds whole records and needs no earlier chunk, so a damaged file keeps its sound start.
// Numbers in records are LEB128; a RuntimeAddress is the zigzag distance from the one before.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "base/size.h"
#include "trace/records.h"

namespace tierwise::trace {

inline constexpr std::string_view magic = "TIERWISE TRACE\r\n";
inline constexpr std::uint32_t format_version = 1;
inline constexpr std::size_t max_chunk_size = MiB;  // packed or not

template <class Type, std::size_t index = 0>
consteval std::uint8_t tag_of() {
  if constexpr (std::is_same_v<Type, std::variant_alternative_t<index, Record>>) {
    return index;
  } else {
    return tag_of<Type, index + 1>();
  }
}

template <class Type>
concept Number = std::is_unsigned_v<Type> || std::is_enum_v<Type>;

// The largest value that a field of this type holds in a sound trace.
template <Number Type>
inline constexpr std::uint64_t largest = UINT64_MAX >> (64 - (8 * sizeof(Type)));
template <>
inline constexpr std::uint64_t largest<bool> = 1;
template <>
inline constexpr std::uint64_t largest<SiteId> = max_sites - 1;
template <>
inline constexpr std::uint64_t largest<ModuleId> = max_modules - 1;
template <>
inline constexpr std::uint64_t largest<ObjectKind> = raw(last_kind);
template <>
inline constexpr std::uint64_t largest<Cost> = raw(Cost::page_faults);
template <>
inline constexpr std::uint64_t largest<Access> = raw(Access::store);

template <class Item>
inline constexpr std::size_t longest_list = 4096;
template <>
inline constexpr std::size_t longest_list<Frame> = max_frames;

template <class Type>
concept Composite = requires(Type value) { Type::fields(value); };

}  // namespace tierwise::trace
