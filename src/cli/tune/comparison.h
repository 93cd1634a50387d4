// Compares configurations that each ran once in every round. The machine's drift from round to
// round is the same for all, so it drops out: a randomised block design, on logarithms.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace tierwise::cli::tune {

// The values of one configuration, one for each round. All are positive.
using Series = std::vector<double>;

struct Interval {
  double low = 0;
  double high = 0;
};

struct Comparison {
  double mean = 0;                   // geometric
  double ratio = 1;                  // to the first configuration's mean
  std::optional<Interval> interval;  // of the ratio; none for the first, or from one round
};

// Uses the rounds that all have finished; the result is empty if there is none.
std::vector<Comparison> compare(std::span<const Series> all, double confidence);

}  // namespace tierwise::cli::tune
