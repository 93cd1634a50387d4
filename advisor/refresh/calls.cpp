#include "advisor/refresh/calls.h"

#include <algorithm>
#include <iterator>

namespace tierwise::advisor {
namespace {

using Lines = std::span<const Call>;

bool may_be_same(const Call& one, const Call& other) {
  if (one.text == unknown_text || other.text == unknown_text) return true;
  return one.text == other.text && (one.alike != other.alike || one.position == other.position);
}

const Call* counterpart(const Call& call, std::int64_t shift, Lines among) {
  const std::int64_t line = call.line + shift;
  const auto found = std::ranges::lower_bound(among, line, std::less{}, &Call::line);
  return found != among.end() && found->line == line && may_be_same(call, *found) ? &*found
                                                                                  : nullptr;
}

// The shift that lays each of `few` on one of `many`, if there is just one.
std::optional<std::int64_t> only_shift(Lines few, Lines many) {
  std::optional<std::int64_t> only;
  for (const Call& first : many) {
    const std::int64_t shift = std::int64_t{first.line} - few.front().line;
    const auto fits = [&](const Call& call) { return counterpart(call, shift, many) != nullptr; };
    if (!std::ranges::all_of(few, fits)) continue;
    if (only) return std::nullopt;
    only = shift;
  }
  return only;
}

Followed with_same_text(const Call& call, const Call& found) {
  return {found.line, call.alike == found.alike ? Doubt::none : Doubt::has_lookalikes};
}

// Either run may have taken paths that the other did not.
std::optional<Followed> by_spacing(const Call& call, Lines before, Lines now) {
  const bool grew = before.size() <= now.size();
  const std::optional<std::int64_t> shift =
      grew ? only_shift(before, now) : only_shift(now, before);
  const Call* const found = shift ? counterpart(call, grew ? *shift : -*shift, now) : nullptr;
  if (found == nullptr) return std::nullopt;
  const bool has_text = call.text != unknown_text && found->text != unknown_text;
  return has_text ? with_same_text(call, *found) : Followed{found->line, Doubt::no_source};
}

std::vector<Call> with_text(Lines lines, Digest text) {
  std::vector<Call> alike;
  std::ranges::copy_if(lines, std::back_inserter(alike),
                       [&](const Call& call) { return call.text == text; });
  return alike;
}

// Its text is gone, and one new line stands between its old neighbours.
std::optional<Followed> as_edited(std::size_t index, Lines before, const Calls& now) {
  if (before.size() != now.lines.size() || std::ranges::count(now.file, before[index].text) != 0 ||
      !with_text(before, now.lines[index].text).empty()) {
    return std::nullopt;
  }
  for (const std::size_t neighbour : {index - 1, index + 1}) {
    if (neighbour < before.size() && before[neighbour].text != now.lines[neighbour].text) {
      return std::nullopt;
    }
  }
  return Followed{now.lines[index].line, Doubt::edited};
}

}  // namespace

Digest digest(std::string_view line) {
  Digest hash = 0x811c9dc5;  // FNV-1a
  for (const unsigned char byte : line) {
    if (byte > ' ') hash = (hash ^ byte) * 0x01000193;
  }
  return hash != unknown_text ? hash : 1;
}

Call call_at(std::uint32_t line, std::span<const Digest> file) {
  if (line > file.size()) return {line};
  const auto alike_in = [&](std::span<const Digest> lines) {
    return static_cast<std::uint32_t>(std::ranges::count(lines, file[line - 1]));
  };
  return {line, file[line - 1], alike_in(file.first(line)), alike_in(file)};
}

std::optional<Followed> follow(std::uint32_t line, Lines before, const Calls& now) {
  const auto call = std::ranges::find(before, line, &Call::line);
  if (call == before.end() || now.lines.empty()) return std::nullopt;
  if (call->text == unknown_text || now.file.empty()) return by_spacing(*call, before, now.lines);

  const std::vector<Call> were = with_text(before, call->text);
  const std::vector<Call> are = with_text(now.lines, call->text);
  if (are.empty()) return as_edited(static_cast<std::size_t>(call - before.begin()), before, now);
  if (are.size() != were.size()) return by_spacing(*call, before, now.lines);
  const auto position = std::ranges::find(were, line, &Call::line) - were.begin();
  const Call& found = are[static_cast<std::size_t>(position)];
  if (!may_be_same(*call, found)) return std::nullopt;
  return with_same_text(*call, found);
}

}  // namespace tierwise::advisor
