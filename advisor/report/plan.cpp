#include "plan/plan.h"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "advisor/refresh/sources.h"
#include "advisor/report/formats.h"

namespace tierwise::advisor {
namespace {

class PlanBuilder {
 public:
  explicit PlanBuilder(const Profile& profile) : profile_(profile) {}

  void add(const Row& row) {
    const Object& object = *row.object;
    for (const ModuleId executable : object.executables) {
      const ModuleId number = number_of(executable);
      if (std::exchange(plan_.modules[raw(number)].executable, true)) continue;
      const auto counted = profile_.processes_on_a_host.find(executable);
      if (counted != profile_.processes_on_a_host.end()) processes_ += counted->second;
      plan_.processes = std::max(processes_, 1U);
    }
    plan::Site site{
        .name = printable(row.name.full()),
        .comment = fmt::format("{} of the memory cost; {} at its peak; {}",
                               percent(row.share.value), format_size(object.peak.bytes),
                               count_of(object.requests.count, "allocation")),
        .kind = object.stack.kind,
        .frames = object.stack.frames,
        .tier = std::string(row.tier),
        .rank = static_cast<std::uint32_t>(plan_.sites.size() + 1),
        .quota = row.allotment != nullptr ? row.allotment->quota() : 0,
        .processes = std::max(object.processes, 1U),
        .min_size = std::min(object.requests.min_placeable_size, object.requests.max_size),
        .max_size = object.requests.max_size,
        .subset = object.stack.subset};
    if (row.allotment != nullptr && !row.allotment->parts.empty()) {
      site.parts = row.allotment->parts;
      site.rest = row.rest;
    }
    for (Frame& frame : site.frames) frame.module = number_of(frame.module);
    plan_.sites.push_back(std::move(site));
  }

  plan::Plan& plan() { return plan_; }

 private:
  ModuleId number_of(ModuleId id) {
    const auto [found, is_new] = numbers_.try_emplace(id, static_cast<ModuleId>(numbers_.size()));
    const Module& module = profile_.modules[raw(id)];
    if (is_new) plan_.modules.push_back({base_name(module.path), module.build_id});
    return found->second;
  }

  const Profile& profile_;
  std::map<ModuleId, ModuleId> numbers_;
  std::uint32_t processes_ = 0;
  plan::Plan plan_;
};

}  // namespace

std::string as_plan(const Advice& advice) {
  const Placement& placement = advice.placement;
  PlanBuilder builder(advice.profile);
  for (const Allotment& chosen : placement.chosen) builder.add(advice.row(chosen.candidate->index));
  for (const std::size_t object : placement.staying) builder.add(advice.row(object));
  for (const std::size_t object : placement.slow) builder.add(advice.row(object));

  plan::Plan& plan = builder.plan();
  plan.pack_small = advice.profile.pack_small;
  const Memory& memory = placement.memory();
  plan.unseen = memory.tiers[memory.home].name;
  for (std::size_t tier = 0; tier < memory.last(); ++tier) {
    plan.budgets.push_back(
        {memory.tiers[tier].name, memory.tiers[tier].budget, placement.used[tier]});
  }
  plan.comment = fmt::format(
      "Written by advisor for: {}\nThe fast sites take {} and cover {} of the memory cost, by "
      "{}.\n",
      command_to_paste(advice.profile.first.command), format_size(placement.used[0]),
      percent(placement.covered), count_of(advice.profile.samples, "sample"));
  if (advice.profile.too_short()) plan.comment += "That run was too short to rank.\n";
  return format_plan(plan) + format_sources(plan, advice.profile, advice.namer());
}

}  // namespace tierwise::advisor
