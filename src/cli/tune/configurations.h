// What tune tries: the plain run, and plans.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands.h"

namespace tierwise::cli::tune {

struct Configuration {
  std::string name;
  std::filesystem::path plan;    // none for the plain run
  std::uint64_t budget = 0;      // of the fastest tier
  std::uint64_t fast_bytes = 0;  // the most that the plan expects to hold there
  std::optional<double> covered;
  std::string failure;  // why it dropped out
};

// A configuration for each of the user's own plans. Throws Error.
std::vector<Configuration> read_plans(const Words& paths);

// Has advisor check the budgets, strategies and tiers, before any time is spent. Throws Error.
void check_options(const TuneOptions& options, const std::filesystem::path& folder);

// Makes plans in `folder` for each budget and strategy, and the baselines of each budget. Plans
// that place the same are tried once. Throws Error or Interrupted.
std::vector<Configuration> make_plans(const TuneOptions& options,
                                      const std::filesystem::path& traces,
                                      const std::filesystem::path& folder);

}  // namespace tierwise::cli::tune
