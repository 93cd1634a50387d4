#pragma once

#include "kernel-bench/results.h"
#include "kernel-bench/settings.h"

namespace tierwise::bench {

inline constexpr std::string_view tiers_study = "tiers";
inline constexpr const char* tiers_question = "How fast is each kind of memory?";

// Adds the study to `results`, and the tiers if their order is settled.
void study_tiers(const Settings& settings, Results& results);

}  // namespace tierwise::bench
