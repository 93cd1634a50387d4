#include "advisor/refresh/redraft.h"

#include <fmt/format.h>

#include <algorithm>

#include "advisor/peers/export.h"
#include "advisor/peers/import.h"
#include "advisor/refresh/refresh.h"
#include "plan/replace.h"
#include "plan/toml_file.h"

namespace tierwise::advisor {
namespace {

constexpr std::size_t remarks_shown = 20;

// The budget of --fast, else the size of the first tier, else what the sites take in this trace.
void choose_budget_for(Draft& draft, const Options& options, const Budget& budget, Notes& notes) {
  std::uint64_t bytes = 0;
  for (const plan::Site& site : draft.plan.sites) bytes += site.quota * site.processes;
  if (options.fast || !budget.tiers.empty()) {
    bytes = budget.bytes(draft.profile.peak);
  } else if (draft.plan.unseen == plan::fast) {
    throw Error(
        options.locations + " lists only what leaves the default memory, so it gives no budget",
        "say how much may stay, with --fast or --tiers");
  } else {
    notes.push_back("the budget is the " + format_size(bytes) +
                    " that the fast sites take in this trace; --fast sets another");
  }
  draft.plan.budgets = {{std::string(plan::fast), bytes}};
}

std::string report_on(const Draft& draft, const Setting& setting, const Notes& notes) {
  std::string text = printable(draft.summary) + '\n';
  const std::size_t shown = std::min(draft.remarks.size(), remarks_shown);
  for (std::size_t at = 0; at < shown; ++at) text += "  " + printable(draft.remarks[at]) + '\n';
  if (shown < draft.remarks.size()) {
    text += fmt::format("  and {} more, at the top of the plan\n", draft.remarks.size() - shown);
  }
  text += "\nPlan      " + printable(setting.plan) + '\n';
  for (const std::string& note : notes) text += "Note      " + printable(note) + '\n';
  return text + "Next      " + printable(setting.place_with) + " COMMAND\n";
}

}  // namespace

Output redraft(const Options& options, const Budget& budget, std::span<const TraceFile> files,
               const Profile& profile, const Setting& setting, Notes notes) {
  if (options.format != Format::text && options.format != Format::flexmalloc) {
    throw Error("--refresh and --locations rank no objects", "use --format text or flexmalloc");
  }
  const bool is_refresh = !options.refresh.empty();
  const std::string& input = is_refresh ? options.refresh : options.locations;
  const std::string text = plan::read_file(input, "check its name");
  Draft draft(profile);
  if (is_refresh) {
    refresh(text, input, draft);
  } else {
    import_locations(text, input, whole_stacks(files, profile), Allocators(budget), draft);
    choose_budget_for(draft, options, budget, notes);
  }
  add_some(notes, draft.namer.failures(), "files could not name their sites");
  if (draft.plan.sites.empty() || draft.executables.empty()) {
    throw Error(fmt::format("nothing in {} matches the trace of {}{}", input,
                            base_name(profile.first.executable),
                            draft.remarks.empty() ? "" : " (" + draft.remarks[0] + ')'),
                "trace the right program, built with -g, or make a new plan with plain advisor");
  }

  const std::string drafted = draft.finish();
  std::error_code absent;
  if (std::filesystem::equivalent(input, setting.plan, absent) &&
      (draft.lost_sites || !is_refresh)) {
    std::string kept = setting.plan + ".old";
    for (int number = 2; std::filesystem::exists(kept, absent); ++number) {
      kept = fmt::format("{}.old{}", setting.plan, number);
    }
    plan::replace_plan(kept, text);
    notes.push_back("what it replaces is kept as " + kept);
  }
  plan::replace_plan(setting.plan, drafted);
  if (options.format == Format::text) return {.report = report_on(draft, setting, notes)};
  notes.insert(notes.begin(), draft.remarks.begin(), draft.remarks.end());
  std::string locations = as_locations(drafted, files, profile, budget, notes);
  return {std::move(locations), std::move(notes)};
}

}  // namespace tierwise::advisor
