// Finds out whether any configuration beats the first, the plain run. The best of many noisy
// results always looks like a gain, so the leader must show it again in runs of its own.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "cli/tune/comparison.h"

namespace tierwise::cli::tune {

inline constexpr double confidence = 0.95;
// Of the leader's second showing, where a false gain would do harm.
inline constexpr double verdict_confidence = 0.99;
inline constexpr unsigned confirming_rounds_per_round = 3;

struct Stage {
  std::vector<std::size_t> configurations;  // the plain one first
  std::vector<Series> merits;               // of each of those; more is better
};

enum class Verdict : std::uint8_t { gain, no_gain, interrupted };

struct Results {
  Stage search;
  Stage confirmation;  // empty if nothing was ahead of the plain run
  Verdict verdict = Verdict::interrupted;
};

struct Interrupted {};

struct Turn {
  std::size_t configuration;
  bool confirms;
  unsigned round;         // from 1
  unsigned rounds;        // of this stage
  std::size_t runs_left;  // at most, with this one
};

// Runs once, and returns the merit. Without one the configuration drops out, which the plain one
// may not. It may throw Interrupted.
using Measure = std::function<std::optional<double>(const Turn&)>;

// `results` is sound whenever `measure` is called, and if it throws.
void hold_contest(std::size_t configurations, unsigned rounds, const Measure& measure,
                  Results& results);

}  // namespace tierwise::cli::tune
