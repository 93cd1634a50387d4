#include "advisor/peers/locations.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "advisor/peers/lines.h"
#include "advisor/profile/names.h"
#include "plan/plan.h"
#include "plan/toml_file.h"

namespace tierwise::advisor {
namespace {

constexpr std::size_t max_location_frames = 256;

constexpr const char* example =
    "write `grid.c:252 > main.c:40 @ ALLOCATOR` or `/opt/app!00002f10 @ ALLOCATOR`";

// The text after hmem_advisor's "# Static", if the comment is of that kind.
std::optional<std::string_view> static_in(std::string_view comment) {
  constexpr std::string_view word = "static ";
  const std::string_view rest = trimmed(comment.substr(1));
  if (!plan::lowercase(rest).starts_with(word) || rest.find('@') == std::string_view::npos) {
    return std::nullopt;
  }
  return rest.substr(word.size());
}

LocationFrame parse_frame(std::string_view text, std::optional<bool>& are_raw) {
  const auto refuse = [&] { return Error(fmt::format("'{}' is not a frame", text), example); };
  const std::size_t mark = text.find_last_of("!:");
  if (mark == std::string_view::npos || mark == 0) throw refuse();
  const bool is_raw = text[mark] == '!';
  if (are_raw.value_or(is_raw) != is_raw) {
    throw Error("the file mixes source and raw frames", "keep to one form");
  }
  are_raw = is_raw;

  LocationFrame frame{base_name(std::string(trimmed(text.substr(0, mark))))};
  std::string_view digits = trimmed(text.substr(mark + 1));
  if (is_raw && plan::lowercase(digits).starts_with("0x")) digits.remove_prefix(2);
  const auto [rest, failure] =
      std::from_chars(digits.begin(), digits.end(), frame.number, is_raw ? 16 : 10);
  if (failure != std::errc{} || rest != digits.end()) throw refuse();
  if (is_raw) return frame;
  frame.file = plan::lowercase(frame.file);
  return frame.file == "unresolved" || frame.file == "_not_found" ? LocationFrame{} : frame;
}

}  // namespace

Locations parse_locations(std::string_view text, const std::string& file_name,
                          std::span<const std::string> allocators) {
  std::optional<bool> are_raw;
  std::vector<LocationRule> rules;
  std::size_t unresolved = 0;
  for_each_line(text, file_name, [&](std::string_view line) {
    const bool is_comment = line.starts_with('#');
    if (is_comment) line = static_in(line).value_or("");
    if (line.empty()) return;
    const std::size_t at = line.rfind('@');
    if (at == std::string_view::npos) throw Error("the line names no allocator", example);
    LocationRule rule{.text = std::string(trimmed(line.substr(0, at))),
                      .allocator = plan::lowercase(split(line.substr(at + 1), '#')[0])};
    if (std::ranges::count(allocators, rule.allocator) == 0) {
      throw Error("no tier has the allocator '" + rule.allocator + "'",
                  fmt::format("use one of {}, or name it in hmem_advisor's format with --tiers",
                              fmt::join(allocators, ", ")));
    }
    if (!is_comment) {
      const std::vector<std::string_view> frames = split(rule.text, '>');
      if (frames.size() > max_location_frames) {
        throw Error(fmt::format("this passes the limit of {} frames", max_location_frames),
                    "remove the last ones");
      }
      for (const std::string_view frame : frames) {
        rule.frames.push_back(parse_frame(frame, are_raw));
      }
      while (!rule.frames.empty() && rule.frames.back().file.empty()) rule.frames.pop_back();
      if (rule.frames.empty()) {
        ++unresolved;
        return;
      }
    }
    if (rules.size() == plan::max_planned_sites) {
      throw Error(fmt::format("this passes the limit of {} locations", rules.size()),
                  "remove some");
    }
    rules.push_back(std::move(rule));
  });
  if (rules.empty()) throw plan::error_at(file_name, 1, "the file has no location", example);
  return {are_raw.value_or(false), std::move(rules), unresolved};
}

}  // namespace tierwise::advisor
