// Reads FlexMalloc's locations files. See docs/peers.md.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tierwise::advisor {

// "grid.c:252" or "/opt/app!00002f10"
struct LocationFrame {
  std::string file;          // without its folder, and a source in lower case; empty matches all
  std::uint64_t number = 0;  // a line, or an offset

  bool operator==(const LocationFrame&) const = default;
};

struct LocationRule {
  std::string text;                   // as it was written, without the allocator
  std::vector<LocationFrame> frames;  // innermost first; none if `text` names a static
  std::string allocator;

  bool operator==(const LocationRule&) const = default;
};

struct Locations {
  bool are_raw = false;
  std::vector<LocationRule> rules;
  std::size_t unresolved = 0;  // lines left out of `rules`, as they name no frame
};

// At least one rule, each with one of `allocators`. Throws Error with `file_name`, line and cause.
Locations parse_locations(std::string_view text, const std::string& file_name,
                          std::span<const std::string> allocators);

}  // namespace tierwise::advisor
