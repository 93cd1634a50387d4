#pragma once

#include <fmt/format.h>

#include "compiler-pass/report/report.h"

namespace tierwise::regions {

// `top` is how many functions and blocks of each region to rank. The text ranks only those of the
// whole program unless it is given.
std::string as_text(const Report& report, std::optional<std::size_t> top);
std::string as_json(const Report& report, std::optional<std::size_t> top);
inline constexpr std::size_t usual_top = 10;

// A row for each block, in each region and thread.
std::string as_csv(const Report& report);

// A row for each region and thread, with what it did in the `interval` that ends at `time`.
std::string time_series_header();
std::string as_time_series(const Report& before, const Report& after, double time, double interval);

inline std::string label_of(const BlockName& block) {
  return block.part == 0 ? fmt::format("b{}", block.number)
                         : fmt::format("b{}.{}", block.number, block.part);
}

}  // namespace tierwise::regions
