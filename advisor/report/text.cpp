#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "advisor/report/formats.h"

namespace tierwise::advisor {
namespace {

std::size_t count_fast(const Placement& placement) {
  return static_cast<std::size_t>(std::ranges::count(placement.chosen, 0U, &Allotment::tier));
}

bool moves_anything(const Placement& placement) {
  const Memory& memory = placement.memory();
  return (memory.demotes() && !placement.slow.empty()) ||
         std::ranges::any_of(placement.chosen, [&](const Allotment& one) {
           return one.tier != memory.home || one.fraction < 1;
         });
}

std::string answer(const Advice& advice) {
  const Profile& profile = advice.profile;
  const Placement& placement = advice.placement;
  if (profile.samples == 0) return "There is no ranking without samples. The largest objects:";
  if (profile.cost.weight == 0) return "Nothing needs fast memory: no sample waited for memory.";
  const std::string doubt = profile.too_short() ? "This run is too short to rank. A guess:\n" : "";
  const Memory& memory = placement.memory();
  if (!moves_anything(placement)) {
    return doubt +
           (memory.demotes()
                ? "Nothing needs to leave the default memory."
                : fmt::format("No object with a memory cost can be placed in {} of fast memory.",
                              format_size(placement.budget())));
  }
  std::string text =
      fmt::format("{}{} {} ({}) in fast memory, to cover {} of the memory cost.", doubt,
                  memory.home == 0 ? "Keep" : "Place", count_of(count_fast(placement), "object"),
                  format_size(placement.used[0]), percent(placement.covered));
  if (const std::optional<double>& gain = placement.estimated_gain) {
    text += fmt::format("\nEstimate, from the tiers' speeds: the memory cost {} by {}.",
                        *gain < 0 ? "rises" : "falls", percent(std::abs(*gain)));
  }
  return text;
}

// Too little of the time, and of the heap, to take a line.
bool is_trifle(const Row& row, const Profile& profile) {
  constexpr double little = 0.001;
  const Object& object = *row.object;
  return row.allotment == nullptr &&
         object.cost.weight + object.cost.cached <=
             little * (profile.cost.weight + profile.cost.cached) &&
         static_cast<double>(object.peak.bytes) < little * static_cast<double>(profile.peak.bytes);
}

std::string remark(const Row& row) {
  const Stack& stack = row.object->stack;
  std::string text;
  if (stack.kind == ObjectKind::file) {
    text = "  [file]";
  } else if (stack.read_only) {
    text = "  [read-only]";
  } else if (stack.kind != ObjectKind::heap) {
    text = fmt::format("  [{}]", name_of(stack.kind));
  } else if (row.object->peak.placeable_bytes < row.object->peak.bytes / 2) {
    text = "  [not placeable]";
  }
  if (row.dependent() >= 0.5) text += "  [dependent]";
  if (row.is_divided()) {
    const bool is_skewed =
        !row.allotment->parts.empty() && row.allotment->candidate->ranges.size() > 1;
    text += fmt::format("  [{}{} of it, the rest {}]", is_skewed ? "a chosen " : "",
                        percent(std::clamp(row.allotment->fraction, 0.001, 0.999)), row.rest);
  }
  return row.cached() >= 0.5 ? text + "  [cached]" : text;
}

std::string table(const Advice& advice) {
  if (advice.rows.empty()) return "  The trace holds no object worth listing.\n";
  const bool ranked = advice.profile.samples > 0;
  std::string text;
  const auto line = [&](std::string_view share, std::string_view error, std::string_view size,
                        std::string_view blocks, std::string_view tier, std::string_view object) {
    if (ranked) text += fmt::format("{:>7} {:<5}", share, error);
    text += fmt::format("{:>10} {:>8}  ", size, blocks);
    if (ranked) text += fmt::format("{:<4}  ", tier);
    text.append(object).push_back('\n');
  };
  line("share", "+/-", "size", "blocks", "tier", "allocated by");
  std::size_t fast_shown = 0;
  Tally shown;
  std::size_t others = advice.profile.objects.size();
  for (const Row* row : advice.rows) {
    const Object& object = *row->object;
    if (is_trifle(*row, advice.profile)) continue;
    --others;
    line(percent(row->share.value),
         row->share.value > 0 ? fmt::format("{:.1f}", 100 * row->share.error) : "",
         format_size(object.peak.bytes), std::to_string(object.requests.count), row->tier,
         printable(row->name.full()) + remark(*row));
    fast_shown += static_cast<std::size_t>(row->allotment != nullptr && row->allotment->tier == 0);
    shown += object.cost;
  }
  if (others > 0) {
    const Profile& profile = advice.profile;
    shown += profile.unattributed.sum();
    const std::size_t fast = count_fast(advice.placement) - fast_shown;
    line(percent(profile.cost.weight > 0 ? std::max(0.0, 1 - profile.share(shown).value) : 0), "",
         "", "", "",
         count_of(others, "other object") +
             (fast > 0 ? fmt::format(", {} of them fast", fast) : ""));
  }
  return text;
}

std::string sizing(const Curve& curve) {
  if (curve.points.empty()) return "";
  constexpr auto columns = "{:>18} {:>7} {:>7} {:>7} {:>7} {:>10} {:>7}{}\n";
  std::string text = fmt::format(columns, "fast memory", "best", "bound", "misses", "density",
                                 "first-come", "by size", "");
  const auto line = [&](const CurvePoint& point, std::string_view remark) {
    text += fmt::format(
        columns,
        fmt::format("{} {:>5.3g}%", format_size(point.bytes), std::round(10 * point.percent) / 10),
        percent(point.best), percent(point.bound), percent(point.misses), percent(point.density),
        percent(point.first_come), percent(point.by_size), remark);
  };
  std::optional<CurvePoint> knee = curve.knee;
  for (const CurvePoint& point : curve.points) {
    if (knee && knee->percent <= point.percent) {
      line(*knee, "  the knee");
      const bool is_same = knee->percent == point.percent;
      knee.reset();
      if (is_same) continue;
    }
    if (point.percent == 10 || std::fmod(point.percent, 25) == 0) line(point, "");
  }
  return text + '\n';
}

std::string residence(const Profile& profile) {
  const Residence& largest = profile.residence;
  if (largest.resident.anonymous_bytes == 0) return "";
  return fmt::format(
      "Resident  {} at most in one process: up to {} in objects, {} in allocator overhead or "
      "untraced; and {} of files\n",
      format_size(largest.resident.anonymous_bytes), format_size(largest.attributed_bytes()),
      format_size(largest.other_bytes()), format_size(largest.resident.file_bytes));
}

std::string attribution(const Profile& profile) {
  const auto share = [&](const Tally& part) { return percent(profile.share(part).value); };
  const auto& [no_address, allocator, unknown] = profile.unattributed;
  return fmt::format(
      "Objects   hold {} of the {} samples with an address\n"
      "Unknown   {} of the cost is not attributed: {} has no address, {} is in the allocator or in "
      "short-lived blocks, {} is elsewhere\n",
      percent(profile.attributed()), profile.address_samples(), share(profile.unattributed.sum()),
      share(no_address), share(allocator), share(unknown));
}

std::string basis(const Advice& advice, const Setting& setting) {
  const Profile& profile = advice.profile;
  std::string text =
      fmt::format("Run       {}: {}, objects of {} at their peak\n",
                  printable(base_name(profile.first.executable)),
                  count_of(profile.processes, "process", "es"), format_size(profile.peak.bytes));
  text += residence(profile);
  if (profile.samples == 0) return text;

  const std::string& origin = setting.budget_origin;
  text += fmt::format("Budget    {}{}, filled by {}\n", format_size(advice.placement.budget()),
                      origin.empty() ? "" : " (" + printable(origin) + ")",
                      name_of(advice.placement.strategy));
  for (std::size_t index = 1; index < advice.placement.used.size(); ++index) {
    const PricedTier& tier = advice.placement.memory().tiers[index];
    text += fmt::format("          {} of the {} of {}\n", format_size(advice.placement.used[index]),
                        format_size(tier.budget), tier.name);
  }
  text += fmt::format("Samples   {} from {}, {} of them on memory and {} in the tracer",
                      profile.samples, printable(profile.source.name), profile.cost.samples,
                      profile.tracer_samples);
  if (const double cached = profile.cost.cached; cached > 0) {
    text += fmt::format("; {} of their time left out as cache hits",
                        percent(cached / (cached + profile.cost.weight)));
  }
  return text + '\n' + attribution(profile);
}

}  // namespace

std::string as_text(const Advice& advice, const Setting& setting) {
  std::string text = answer(advice) + "\n\n" + table(advice) + '\n' + sizing(advice.curve) +
                     basis(advice, setting);
  for (const std::string& note : advice.notes) text += "Note      " + printable(note) + '\n';
  if (setting.plan.empty()) return text + "\nNo plan was written.\n";
  text += "\nWrote " + printable(setting.plan) + '.';
  if (!moves_anything(advice.placement)) return text + '\n';
  return text + fmt::format(" To run with it:\n  {} {}\n", printable(setting.place_with),
                            command_to_paste(advice.profile.first.command));
}

}  // namespace tierwise::advisor
