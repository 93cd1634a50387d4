#include "cli/tune/comparison.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace tierwise::cli::tune {

std::vector<Comparison> compare(std::span<const Series> all, double confidence) {
  const std::size_t rounds = std::ranges::min_element(all, {}, &Series::size)->size();
  if (rounds == 0) return {};
  const auto width = static_cast<double>(all.size());
  const auto length = static_cast<double>(rounds);

  std::vector<double> by_configuration(all.size());
  std::vector<double> by_round(rounds);
  double overall = 0;
  for (std::size_t index = 0; index < all.size(); ++index) {
    for (std::size_t round = 0; round < rounds; ++round) {
      const double value = std::log(all[index][round]);
      by_configuration[index] += value / length;
      by_round[round] += value / width;
      overall += value / length / width;
    }
  }
  double unexplained = 0;
  for (std::size_t index = 0; index < all.size(); ++index) {
    for (std::size_t round = 0; round < rounds; ++round) {
      const double expected = by_configuration[index] + by_round[round] - overall;
      unexplained += std::pow(std::log(all[index][round]) - expected, 2);
    }
  }

  std::optional<double> margin;
  if (const double freedom = (width - 1) * (length - 1); freedom > 0) {
    margin = quantile(boost::math::students_t(freedom), (1 + confidence) / 2) *
             std::sqrt(2 * unexplained / freedom / length);
  }
  std::vector<Comparison> comparisons;
  for (const double mean : by_configuration) {
    Comparison comparison{.mean = std::exp(mean), .ratio = std::exp(mean - by_configuration[0])};
    if (margin && !comparisons.empty()) {
      comparison.interval = {comparison.ratio / std::exp(*margin),
                             comparison.ratio * std::exp(*margin)};
    }
    comparisons.push_back(comparison);
  }
  return comparisons;
}

}  // namespace tierwise::cli::tune
