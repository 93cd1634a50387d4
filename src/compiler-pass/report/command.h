// `tierwise regions`.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tierwise::regions {

struct Options {
  std::vector<std::string> paths;  // a folder stands for its latest run
  std::string format = "text";
  std::optional<std::size_t> top;
  std::optional<double> watch;  // seconds between two looks
};

// Throws Error.
void show_regions(Options options, const std::function<void(const std::string&)>& print);

}  // namespace tierwise::regions
