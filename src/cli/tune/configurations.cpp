#include "cli/tune/configurations.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/environment.h"
#include "cli/tune/runs.h"
#include "machine/discover.h"
#include "plan/plan.h"
#include "plan/replace.h"
#include "plan/toml_file.h"

namespace tierwise::cli::tune {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t size_threshold = MiB;  // as autohbw is commonly run

plan::Plan read_plan(const fs::path& path) {
  return plan::parse_plan(plan::read_file(path, "give --plan a file that advisor wrote"), path);
}

// Returns what advisor prints.
std::string ask_advisor(const TuneOptions& options, const fs::path& folder, Words arguments) {
  arguments.insert(arguments.begin(), path_of(Part::advisor));
  if (!options.tiers.empty()) arguments.push_back("--tiers=" + options.tiers);
  const Logs logs(folder / "advisor");
  if (!run_logged(arguments, logs).succeeded()) throw std::runtime_error(last_line(logs.errors));
  std::ifstream output(logs.output);
  return {std::istreambuf_iterator(output), {}};
}

nlohmann::json advise(const TuneOptions& options, const fs::path& traces, const fs::path& folder,
                      Words arguments) {
  arguments.insert(arguments.end(), {"--format=json", traces});
  return nlohmann::json::parse(ask_advisor(options, folder, std::move(arguments)));
}

// A quarter, half and all of what the job could use.
Words default_budgets(const TuneOptions& options, std::uint64_t peak) {
  const std::vector<plan::Tier> tiers =
      options.tiers.empty() ? machine::discover_tiers() : plan::read_tiers(options.tiers);
  const std::uint64_t capacity = tiers[0].capacity;
  if (capacity == 0 || capacity >= peak) return {"25%", "50%", "100%"};
  return {std::to_string(capacity / 4), std::to_string(capacity / 2), std::to_string(capacity)};
}

// Heap blocks of at least `least` bytes go to the fast tier in the order of their coming.
plan::Plan first_come(const plan::Plan& advised, std::uint64_t least) {
  plan::Plan baseline{.budgets = {{std::string(plan::fast), advised.budgets[0].bytes}},
                      .pack_small = advised.pack_small};
  std::ranges::copy_if(advised.modules, std::back_inserter(baseline.modules),
                       [](const plan::Module& module) { return module.executable; });
  if (least == 0) {
    baseline.unseen = plan::fast;
  } else {
    baseline.sites = {{.name = "blocks of " + format_size(least) + " and more",
                       .tier = std::string(plan::fast),
                       .min_size = least,
                       .subset = {.by = plan::Subset::By::size, .ranges = {{.first = least}}}},
                      {.name = "smaller blocks", .tier = std::string(plan::slow)}};
  }
  return baseline;
}

// The same for plans of one budget that differ only in their ranks.
std::set<std::string> placements_of(const plan::Plan& plan) {
  std::set<std::string> placements;
  for (plan::Site site : plan.sites) {
    site.rank = 0;
    placements.insert(plan::format_plan({.sites = {site}}));
  }
  return placements;
}

void add_budget(const TuneOptions& options, const std::string& budget, const fs::path& traces,
                const fs::path& folder, std::vector<Configuration>& all) {
  const auto next_path = [&](const std::string& name) {
    return folder / fmt::format("{}-{}.plan", all.size() + 1, name);
  };
  const std::size_t first = all.size();
  std::vector<std::set<std::string>> tried;
  plan::Plan advised;
  for (const std::string& strategy : options.strategies) {
    const fs::path path = next_path(strategy);
    const nlohmann::json advice =
        advise(options, traces, folder, {"--fast=" + budget, "--strategy=" + strategy, "-o", path});
    advised = read_plan(path);
    std::set<std::string> placements = placements_of(advised);
    if (const auto twin = std::ranges::find(tried, placements); twin != tried.end()) {
      all[first + (twin - tried.begin())].name += ", " + strategy;
      fs::remove(path);
      continue;
    }
    tried.push_back(std::move(placements));
    all.push_back({.name = strategy,
                   .plan = path,
                   .budget = advice.at("fast_bytes"),
                   .fast_bytes = advice.at("used_bytes"),
                   .covered = advice.at("covered")});
  }
  for (const auto& [name, least] :
       {std::pair{"first-come", std::uint64_t{0}}, {"size-threshold", size_threshold}}) {
    const fs::path path = next_path(name);
    plan::replace_plan(path, plan::format_plan(first_come(advised, least)));
    const std::uint64_t bytes = advised.budgets[0].bytes;
    all.push_back({.name = name, .plan = path, .budget = bytes, .fast_bytes = bytes});
  }
}

}  // namespace

std::vector<Configuration> read_plans(const Words& paths) {
  std::vector<Configuration> all;
  for (const std::string& path : paths) {
    const plan::Plan plan = read_plan(path);
    const plan::Budget budget = plan.budgets.empty() ? plan::Budget{} : plan.budgets[0];
    all.push_back({.name = path,
                   .plan = path,
                   .budget = budget.bytes,
                   .fast_bytes = budget.planned != 0 ? budget.planned : budget.bytes});
  }
  return all;
}

void check_options(const TuneOptions& options, const fs::path& folder) {
  for (const std::string& budget : options.budgets) {
    ask_advisor(options, folder, {"--check-options", "--fast=" + budget});
  }
  for (const std::string& strategy : options.strategies) {
    ask_advisor(options, folder, {"--check-options", "--strategy=" + strategy});
  }
}

std::vector<Configuration> make_plans(const TuneOptions& options, const fs::path& traces,
                                      const fs::path& folder) {
  const nlohmann::json profile = advise(options, traces, folder, {"-o", "/dev/null"});
  if (profile.at("samples") == 0) {
    throw Error("the profile has no samples",
                "give the command more work; `tierwise doctor` tells whether sampling works");
  }
  for (const std::string note : profile.at("notes")) tell(note);
  if (profile.at("too_short")) tell("the command is too short to rank its objects reliably");

  std::vector<Configuration> all;
  for (const std::string& budget : options.budgets.empty()
                                       ? default_budgets(options, profile.at("peak_bytes"))
                                       : options.budgets) {
    add_budget(options, budget, traces, folder, all);
  }
  return all;
}

}  // namespace tierwise::cli::tune
