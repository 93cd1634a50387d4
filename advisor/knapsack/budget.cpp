#include "advisor/knapsack/budget.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "advisor/peers/tiers.h"
#include "base/error.h"
#include "machine/discover.h"
#include "plan/tiers.h"

namespace tierwise::advisor {
namespace {

constexpr Percent default_part{25};

Budget part_of_peak(Percent part) { return {part, fmt::format("{:g}% of the peak", part.value)}; }

Budget all_of(const plan::Tier& tier) { return {tier.capacity, "the size of " + tier.name}; }

// None on a machine with one tier.
std::vector<plan::Tier> discover(Notes& notes) {
  try {
    std::vector<plan::Tier> tiers = machine::discover_tiers();
    if (tiers.size() > 1) return tiers;
  } catch (const Error& error) {
    notes.emplace_back(error.what());
  }
  return {};
}

Budget first_budget(const std::optional<std::string>& fast, const plan::Tier& tier, Notes& notes) {
  const bool has_capacity = tier.capacity > 0;
  if (!fast) return has_capacity ? all_of(tier) : part_of_peak(default_part);
  if (fast->find('%') != std::string::npos) return part_of_peak(parse_percent(*fast));

  const std::uint64_t bytes = parse_size(*fast);
  if (has_capacity && bytes > tier.capacity) {
    notes.push_back(fmt::format("--fast is more than the {} of {}, so some blocks may spill",
                                format_size(tier.capacity), tier.name));
  }
  return {.amount = bytes};
}

}  // namespace

Percent parse_percent(std::string_view text) {
  const char* const end = text.data() + text.size();
  const char* const start = text.data() + std::min(text.find_first_not_of(' '), text.size());
  double value = 0;
  const auto [rest, failure] = std::from_chars(start, end, value, std::chars_format::fixed);
  std::string unit(rest, end);
  std::erase(unit, ' ');
  const bool in_range = value >= 0 && value <= 100;
  if (failure != std::errc{} || !in_range || (!unit.empty() && unit != "%")) {
    throw Error(fmt::format("'{}' is not a percentage from 0 to 100", text),
                "write it like 25% or 0.5%");
  }
  return {value};
}

std::uint64_t Budget::bytes(const Load& heap_peak) const {
  const Percent* const part = std::get_if<Percent>(&amount);
  if (part == nullptr) return std::get<std::uint64_t>(amount);
  // In pages where that is more, so that half the peak holds one of two equal arrays.
  const auto peak = static_cast<double>(std::max(heap_peak.bytes, heap_peak.footprint));
  return static_cast<std::uint64_t>(peak * part->value / 100);
}

Budget choose_budget(const std::optional<std::string>& fast, const std::string& tiers_file,
                     Notes& notes) {
  TiersFile file;
  std::vector<plan::Tier>& tiers = file.tiers;
  if (!tiers_file.empty()) {
    file = read_any_tiers(tiers_file);
  } else if (!fast) {
    tiers = discover(notes);
  }
  if (!file.allocators.empty() && std::ranges::count(file.allocators, "posix") == 0) {
    notes.push_back("no tier of " + tiers_file + " has the allocator posix, of the default memory");
  }
  Budget budget = first_budget(fast, tiers.empty() ? plan::Tier{} : tiers.front(), notes);
  budget.tiers = std::move(tiers);
  budget.allocators = std::move(file.allocators);
  return budget;
}

}  // namespace tierwise::advisor
