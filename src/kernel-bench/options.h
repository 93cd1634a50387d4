#pragma once

#include <set>
#include <string>

#include "kernel-bench/report.h"
#include "kernel-bench/settings.h"

namespace tierwise::bench {

struct Options {
  // In lower case; empty for all.
  std::set<std::string, std::less<>> studies;
  std::set<std::string, std::less<>> sources;
  Settings settings;
  std::string (*format)(const Results&) = as_text;
  std::string tiers_file;
  std::string answer;  // to --help or --version, which is then all there is to do

  [[nodiscard]] bool wants_study(std::string_view name) const {
    return studies.empty() || studies.contains(name);
  }
  // "pebs" names each of pebs-*.
  [[nodiscard]] bool wants_source(std::string_view name) const {
    return sources.empty() || sources.contains(name) ||
           sources.contains(name.substr(0, name.find('-')));
  }
};

// Throws Error.
Options parse_options(int argc, char** argv, const std::vector<std::string>& source_names);

}  // namespace tierwise::bench
