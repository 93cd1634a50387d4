#include "advisor/refresh/draft.h"

#include <algorithm>

#include "advisor/refresh/sources.h"
#include "advisor/report/formats.h"

namespace tierwise::advisor {

const symbols::Static* Draft::find_static(ModuleId module, const std::string& name) {
  const symbols::StaticTable* const table =
      statics_.statics(statics_.add(profile.modules[raw(module)]));
  if (table == nullptr) return nullptr;
  const symbols::Static* only = nullptr;
  for (const symbols::Static& variable : table->all()) {
    if (variable.is_section || printable(variable.name()) != name) continue;
    if (only != nullptr) return nullptr;
    only = &variable;
  }
  return only;
}

std::string Draft::finish() {
  std::vector<ModuleId> listed(executables.begin(), executables.end());
  for (plan::Site& site : plan.sites) {
    for (Frame& frame : site.frames) {
      if (std::ranges::count(listed, frame.module) == 0) listed.push_back(frame.module);
      frame.module =
          static_cast<ModuleId>(std::ranges::find(listed, frame.module) - listed.begin());
    }
  }
  plan.modules.clear();
  for (const ModuleId id : listed) {
    const Module& module = profile.modules[raw(id)];
    plan.modules.push_back({base_name(module.path), module.build_id, executables.contains(id)});
  }
  plan.comment =
      "Written by advisor for: " + command_to_paste(profile.first.command) + '\n' + summary + '\n';
  // They quote the input, and a plan's lines have limits.
  constexpr std::size_t longest_remark = 1000;
  for (const std::string& remark : remarks) {
    plan.comment += printable(remark.substr(0, longest_remark)) + '\n';
  }
  return format_plan(plan) + format_sources(plan, profile, namer);
}

}  // namespace tierwise::advisor
