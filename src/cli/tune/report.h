// What tune found, for people and for programs.
#pragma once

#include <string>
#include <vector>

#include "cli/tune/configurations.h"
#include "cli/tune/contest.h"

namespace tierwise::cli::tune {

struct Findings {
  Words command;
  std::string figure;  // its label; empty if the time counts
  bool lower_is_better = true;
  std::vector<Configuration> configurations;  // the plain one first
  Results results;
  std::vector<std::string> warnings;  // of libplace.so, each once
  std::filesystem::path folder;
  std::filesystem::path kept_plan;

  // Turns a time or figure into a merit, and back.
  [[nodiscard]] double flip(double value) const { return lower_is_better ? 1 / value : value; }
};

std::string as_text(const Findings& findings);
std::string as_json(const Findings& findings);

}  // namespace tierwise::cli::tune
