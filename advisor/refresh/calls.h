// Follows a line of a function through an edit. It gives no line rather than a wrong one.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace tierwise::advisor {

// Of a line's text, without its blanks. Plans hold these, so they never change.
using Digest = std::uint32_t;
inline constexpr Digest unknown_text = 0;

Digest digest(std::string_view line);

struct Call {
  std::uint32_t line = 0;
  Digest text = unknown_text;
  // Its place among the file's lines with that text, from 1. Stacks may pass through only some.
  std::uint32_t position = 1;
  std::uint32_t alike = 1;
};

// `file` has the digest of each line, or is empty.
Call call_at(std::uint32_t line, std::span<const Digest> file);

// The lines of one function that a run's call stacks pass through.
struct Calls {
  std::vector<Call> lines;       // rising
  std::span<const Digest> file;  // each of its lines, if they are known
};

enum class Doubt : std::uint8_t { none, edited, has_lookalikes, no_source };

struct Followed {
  std::uint32_t line = 0;
  Doubt doubt = Doubt::none;

  bool operator==(const Followed&) const = default;
};

std::optional<Followed> follow(std::uint32_t line, std::span<const Call> before, const Calls& now);

}  // namespace tierwise::advisor
