// Sizes in bytes, as people type and read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tierwise {

inline constexpr std::uint64_t KiB = 1024;
inline constexpr std::uint64_t MiB = 1024 * KiB;
inline constexpr std::uint64_t GiB = 1024 * MiB;

// `unit` is a power of two.
constexpr std::uint64_t round_down(std::uint64_t value, std::uint64_t unit) {
  return value & ~(unit - 1);
}
constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
  return round_down(value + unit - 1, unit);
}

// Reads "4096", "64M", "1.5g", "2 GiB" or "2GB". Every unit is a power of 1024. Throws Error.
std::uint64_t parse_size(std::string_view text);

// Text that is copied from a web page has no-break spaces.
std::string with_plain_spaces(std::string_view text);

// Three significant digits: "35.2 MiB".
std::string format_size(std::uint64_t bytes);

}  // namespace tierwise
