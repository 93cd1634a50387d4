#include "advisor/refresh/refresh.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "advisor/refresh/sources.h"
#include "advisor/report/advice.h"
#include "base/error.h"
#include "base/size.h"
#include "symbols/symbol_file.h"

namespace tierwise::advisor {
namespace {

// Why one site cannot be found. The others still can.
struct Lost : std::runtime_error {
  using runtime_error::runtime_error;
};

using Frames = std::vector<Frame>;

std::set<ModuleId> all_modules(const Profile& profile) {
  std::set<ModuleId> all;
  while (all.size() < profile.modules.size()) all.insert(static_cast<ModuleId>(all.size()));
  return all;
}

bool has_lines(const Steps& steps) {
  return std::ranges::any_of(steps, [](const Step& step) { return step.line != 0; });
}

std::string doubt_about(const Step& old, const Followed& now) {
  const std::string& file = old.function.file;
  if (now.doubt == Doubt::no_source) {
    return file + " was followed by its spacing, as it was unreadable or newer than a build";
  }
  return fmt::format("{}:{} {}, and is taken to be line {} now", file, old.line,
                     now.doubt == Doubt::edited ? "was edited" : "reads like other lines",
                     now.line);
}

// "make_grid (grid.c:42)", with the lines that those places have now.
std::string with_new_lines(const std::string& name, const Steps& before, const Steps& now) {
  const auto place = [](const Step& step) {
    return fmt::format("({}:{})", step.function.file, step.line);
  };
  std::string result;
  for (std::string_view rest = name; !rest.empty();) {
    const auto step = std::ranges::find_if(
        before, [&](const Step& one) { return rest[0] == '(' && rest.starts_with(place(one)); });
    const bool found = step != before.end();
    result += found ? place(now[static_cast<std::size_t>(step - before.begin())])
                    : std::string(1, rest[0]);
    rest.remove_prefix(found ? place(*step).size() : 1);
  }
  return result;
}

class Refresher {
 public:
  Refresher(std::string_view text, const std::string& file_name, Draft& draft)
      : old_(plan::parse_plan(text, file_name)),
        sources_(text, file_name),
        draft_(draft),
        outline_(draft.profile, draft.namer, all_modules(draft.profile)) {}

  void run(const std::string& file_name) {
    draft_.plan = old_;
    draft_.plan.sites.clear();
    for (const plan::Module& module : old_.modules) {
      const std::optional<ModuleId> now = successor(module);
      if (!module.executable || !now) continue;
      // Most often, the trace is still that of the old build.
      const Module& traced = draft_.profile.modules[raw(*now)];
      symbols::file_with_symbols(traced.path, traced.build_id);
      draft_.executables.insert(*now);
    }
    std::size_t found = 0;
    for (const plan::Site& site : old_.sites) {
      try {
        carry_over(site);
        ++found;
      } catch (const Lost& why) {
        draft_.lost_sites = true;
        draft_.remarks.push_back(
            fmt::format("no longer matches: {} ({}{}): {}", name_of(site), site.tier,
                        site.quota != 0 ? ", " + format_size(site.quota) : "", why.what()));
      }
    }
    draft_.remarks.insert(draft_.remarks.end(), checks_.begin(), checks_.end());
    draft_.summary = fmt::format("Found {} of the {} of {} again; {} had moved in the source.",
                                 found, count_of(old_.sites.size(), "site"), file_name, moved_);
  }

 private:
  static std::string name_of(const plan::Site& site) {
    return site.name.empty() ? "the site at " + plan::format_frames(site.frames) : site.name;
  }

  [[nodiscard]] std::optional<ModuleId> find_module(auto is_it) const {
    const std::vector<Module>& modules = draft_.profile.modules;
    const auto found = std::ranges::find_if(modules, is_it);
    if (found == modules.end()) return std::nullopt;
    return static_cast<ModuleId>(found - modules.begin());
  }

  [[nodiscard]] std::optional<ModuleId> same_build(const plan::Module& old) const {
    return find_module([&](const Module& module) { return module.build_id == old.build_id; });
  }

  [[nodiscard]] std::optional<ModuleId> successor(const plan::Module& old) const {
    if (const std::optional<ModuleId> same = same_build(old)) return same;
    return find_module([&](const Module& module) { return base_name(module.path) == old.name; });
  }

  void carry_over(plan::Site site) {
    const auto is_unchanged = [&](const Frame& frame) {
      return same_build(old_.modules[raw(frame.module)]).has_value();
    };
    if (is_main_stack({site.kind, site.frames}) || std::ranges::all_of(site.frames, is_unchanged)) {
      for (Frame& frame : site.frames) frame = unchanged(frame);
    } else if (site.kind == ObjectKind::static_data) {
      find_static(site);
    } else {
      return find_by_source(site);
    }
    draft_.plan.sites.push_back(std::move(site));
  }

  [[nodiscard]] ModuleId module_now(const Frame& frame) const {
    const plan::Module& old = old_.modules[raw(frame.module)];
    const std::optional<ModuleId> now = successor(old);
    if (!now) throw Lost(old.name + " is not in the trace");
    return *now;
  }

  // The new plan's sources are read afresh, and without them it could not be refreshed again.
  Frame unchanged(const Frame& old) {
    const Frame now{module_now(old), old.address};
    if (has_lines(sources_.steps({old}).value_or(Steps{})) && !has_lines(outline_.steps(now))) {
      throw Error(draft_.profile.modules[raw(now.module)].path +
                      " has changed since it was traced, or has lost its debug information",
                  "restore it, or record again");
    }
    return now;
  }

  void find_static(plan::Site& site) {
    const std::string symbol = sources_.symbol(site.frames[0]);
    if (symbol.empty()) throw Lost("it has no symbol");
    const ModuleId module = module_now(site.frames[0]);
    const symbols::Static* const variable = draft_.find_static(module, symbol);
    if (variable == nullptr) throw Lost("no variable has that name now, or several have");
    const double growth = static_cast<double>(variable->size) / static_cast<double>(site.max_size);
    const double quota = std::min(static_cast<double>(site.quota) * growth,
                                  static_cast<double>(variable->size + (8 * KiB)));
    site.quota = round_up(static_cast<std::uint64_t>(quota), 4 * KiB);
    site.frames = {{module, ElfAddress{variable->start}}};
    site.min_size = site.max_size = variable->size;
  }

  void find_by_source(const plan::Site& site) {
    const std::optional<Steps> before = sources_.steps(site.frames);
    if (!before) throw Lost("the plan does not say where its frames are in the source");
    if (before->empty()) throw Lost("all its frames are in system headers");
    Steps now = *before;
    Notes doubts;
    for (Step& step : now) follow_step(step, doubts);

    const std::vector<Frames> stacks = stacks_with(site, now);
    const std::string name = with_new_lines(name_of(site), *before, now);
    if (stacks.size() > 1) {
      doubts.push_back(
          fmt::format("{} is {} stacks now, which share its quota", name, stacks.size()));
    } else if (sources_.twin(site.frames).count > 1) {
      doubts.push_back(name + " is told from stacks with the same lines only by their order");
    }
    if (stacks.size() > 1 && site.subset.by == plan::Subset::By::order) {
      throw Lost("it picks blocks by their order, and is now several stacks");
    }
    for (const Frames& frames : stacks) {
      plan::Site& added = draft_.plan.sites.emplace_back(site);
      added.frames = frames;
      added.name = with_new_lines(site.name, *before, now);
      added.quota /= stacks.size();
    }
    moved_ += static_cast<std::size_t>(now != *before);
    for (const std::string& doubt : doubts) {
      if (doubts_.insert(doubt).second) checks_.push_back("check: " + doubt);
    }
  }

  void follow_step(Step& step, Notes& doubts) {
    const auto& [file, name] = step.function;
    if (step.line == 0) return;
    const auto [entry, is_new] = calls_.try_emplace(step.function);
    if (is_new) entry->second = outline_.calls(step.function);
    if (entry->second.lines.empty()) {
      throw Lost(fmt::format("no stack in the trace passes through {} in {}", name, file));
    }
    const std::optional<Followed> followed =
        follow(step.line, sources_.calls(step.function), entry->second);
    if (!followed) {
      throw Lost(
          fmt::format("no line of {} in the trace is surely the old {}:{}", name, file, step.line));
    }
    if (followed->doubt != Doubt::none) doubts.push_back(doubt_about(step, *followed));
    step.line = followed->line;
  }

  std::vector<Frames> stacks_with(const plan::Site& site, const Steps& steps) {
    const Sources::Twin twin = sources_.twin(site.frames);
    std::vector<Frames> stacks;
    const auto add = [&](const Object& object, Frames frames) {
      if (std::ranges::count(stacks, frames) == 0) stacks.push_back(std::move(frames));
      draft_.executables.insert(object.executables.begin(), object.executables.end());
    };
    for (auto entry = outline_.stacks().lower_bound({site.kind, steps});
         entry != outline_.stacks().end(); ++entry) {
      const auto& [kind, longer] = entry->first;
      if (kind != site.kind || std::ranges::mismatch(steps, longer).in1 != steps.end()) break;
      const bool is_whole = longer.size() == steps.size();
      for (const auto& objects : entry->second) {
        const Frames& frames = objects[0]->stack.frames;
        add(*objects[0], is_whole ? frames : first_frames(frames, steps.size()));
      }
      if (is_whole) break;
    }
    if (stacks.empty()) throw Lost(why_no_stack(steps));
    if (twin.count == 1) return stacks;
    if (twin.count == stacks.size()) return {stacks[twin.position - 1]};
    throw Lost(fmt::format("it was one of {} stacks with the same lines, and there are {} now",
                           twin.count, stacks.size()));
  }

  static const char* why_no_stack(const Steps& steps) {
    return steps[0].line != 0 ? "no stack in the trace has the same callers"
                              : "it is not in the trace, or both builds need -g";
  }

  // For a site that has only the innermost frames of its stacks.
  Frames first_frames(const Frames& frames, std::size_t steps) {
    Frames first;
    for (std::size_t covered = 0; covered < steps;) {
      first.push_back(frames[first.size()]);
      covered += outline_.steps(first.back()).size();
    }
    return first;
  }

  plan::Plan old_;
  Sources sources_;
  Draft& draft_;
  Outline outline_;
  std::map<Function, Calls> calls_;
  std::size_t moved_ = 0;
  std::set<std::string> doubts_;
  Notes checks_;  // they follow the lost sites, as only the first remarks are printed
};

}  // namespace

void refresh(std::string_view plan_text, const std::string& file_name, Draft& draft) {
  Refresher(plan_text, file_name, draft).run(file_name);
}

}  // namespace tierwise::advisor
