// Reads a program's figure of merit from its output.
#pragma once

#include <istream>
#include <optional>
#include <string_view>

namespace tierwise::cli::tune {

// The first number after `label`, on the last line that has both. Throws Error if that is unusable.
std::optional<double> read_figure(std::istream& output, std::string_view label);

}  // namespace tierwise::cli::tune
