#include "advisor/advise.h"

#include <cstdlib>
#include <limits>

#include "advisor/peers/export.h"
#include "advisor/refresh/redraft.h"
#include "advisor/report/formats.h"
#include "base/parts.h"
#include "base/shell.h"
#include "base/variable.h"
#include "plan/replace.h"

namespace tierwise::advisor {
namespace {

// The loader finds a library by its bare name only in a system folder.
std::string libplace_path() {
  std::error_code ignored;
  const std::filesystem::path own = std::filesystem::read_symlink("/proc/self/exe", ignored);
  Path found{};
  return find_part(Part::libplace, Part::advisor, own.c_str(), found) ? found.data()
                                                                      : file_name(Part::libplace);
}

std::string variables_to_place_with(const Options& options, const Budget& budget) {
  std::string text;
  if (!options.plan.empty()) text += "TIERWISE_PLAN=" + shell_word(options.plan) + ' ';
  if (!options.tiers.empty()) {
    // Another tool's configuration names no nodes, so libplace.so must discover them.
    text += "TIERWISE_TIERS=" + (budget.allocators.empty() ? shell_word(options.tiers) : "") + ' ';
  }
  return text + "LD_PRELOAD=" + shell_word(libplace_path());
}

}  // namespace

void check_options(const Options& options) {
  Notes notes;
  choose_budget(options.fast, options.tiers.empty() ? variable("TIERWISE_TIERS") : options.tiers,
                notes);
}

Output advise(Options options) {
  if (options.tiers.empty()) options.tiers = variable("TIERWISE_TIERS");
  if (std::error_code absent;
      options.plan.empty() && std::filesystem::is_regular_file(options.refresh, absent)) {
    options.plan = options.refresh;
  }
  Notes notes;
  const Budget budget = choose_budget(options.fast, options.tiers, notes);
  std::vector<std::filesystem::path> inputs = options.traces;
  if (inputs.empty()) inputs.emplace_back(variable("TIERWISE_TRACE", "tierwise-trace"));

  std::vector<TraceFile> files = select_traces(inputs, options.patience, notes);
  join_perf_samples(options.samples, files, notes);
  const Profile profile = build_profile(files, notes);
  const std::string plan =
      options.plan.empty() ? variable("TIERWISE_PLAN", "tierwise.plan") : options.plan;
  if (!options.refresh.empty() || !options.locations.empty()) {
    return redraft(options, budget, files, profile,
                   {.plan = plan, .place_with = variables_to_place_with(options, budget)},
                   std::move(notes));
  }
  const bool is_text = options.format == Format::text;
  const double threshold = options.threshold.value / 100;
  Memory memory = price_tiers(budget.bytes(profile.peak), budget.tiers,
                              std::max(profile.peak.bytes, profile.peak.footprint));
  if (options.format == Format::flexmalloc && options.strategy == Strategy::best) {
    // FlexMalloc places only whole objects.
    const auto covered = [&](Strategy by) { return place(profile, memory, by, threshold).covered; };
    options.strategy = std::ranges::max({Strategy::density, Strategy::misses}, {}, covered);
  }
  Advice advice(profile, place(profile, std::move(memory), options.strategy, threshold),
                is_text ? text_rows : std::numeric_limits<std::size_t>::max(), std::move(notes));
  if (is_text || options.format == Format::json) advice.curve = sizing_curve(profile, threshold);

  Setting setting{.budget_origin = budget.origin,
                  .place_with = variables_to_place_with(options, budget)};
  if (profile.samples > 0) {
    setting.plan = plan;
    plan::replace_plan(setting.plan, as_plan(advice));
  }

  if (is_text) return {.report = as_text(advice, setting)};
  if (options.format == Format::flexmalloc) {
    Output output{.notes = advice.notes};
    output.report = as_locations(as_plan(advice), files, profile, budget, output.notes);
    return output;
  }
  Output output{options.format == Format::json ? as_json(advice) : as_csv(advice), advice.notes};
  if (setting.plan.empty()) output.notes.emplace_back("no plan was written");
  return output;
}

}  // namespace tierwise::advisor
