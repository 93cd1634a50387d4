#pragma once

#include <array>
#include <string>
#include <string_view>

#include "kernel-bench/results.h"

namespace tierwise::bench {

std::string as_text(const Results& results);
std::string as_csv(const Results& results);
std::string as_json(const Results& results);

// Empty for a figure that is not judged.
constexpr std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 4> names{"", "pass", "unclear", "fail"};
  return names.at(static_cast<std::size_t>(verdict));
}

}  // namespace tierwise::bench
