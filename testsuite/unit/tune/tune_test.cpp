#include <catch2/catch.hpp>
#include <cmath>
#include <random>
#include <sstream>

#include "cli/tune/contest.h"
#include "cli/tune/figure.h"

using namespace tierwise::cli::tune;

namespace {

std::optional<double> figure(const std::string& text) {
  std::istringstream output(text);
  return read_figure(output, "FOM");
}

// Runs with 3% of noise, on a machine that slows down by 1% in each.
Results contest(const std::vector<double>& true_merits, unsigned seed) {
  std::mt19937 random(seed);
  std::lognormal_distribution<double> noise(0, 0.03);
  double speed = 1;
  Results results;
  const auto measure = [&](const Turn& turn) {
    speed *= 0.99;
    return true_merits[turn.configuration] * speed * noise(random);
  };
  hold_contest(true_merits.size(), 3, measure, results);
  return results;
}

}  // namespace

TEST_CASE("two configurations get the interval of a paired t-test") {
  // The logarithms differ by 0.1, 0.2 and 0.3: a standard error of 0.1 / sqrt(3), and t is 4.3027.
  const std::vector<Series> all{{1, 10, 100},
                                {std::exp(0.1), 10 * std::exp(0.2), 100 * std::exp(0.3), 7}};
  const std::vector<Comparison> compared = compare(all, 0.95);
  CHECK(compared[0].mean == Approx(10));
  CHECK(std::log(compared[1].ratio) == Approx(0.2));
  const Interval interval = compared[1].interval.value_or(Interval{});
  CHECK(std::log(interval.low) == Approx(0.2 - 0.24841).margin(1e-4));
  CHECK(std::log(interval.high) == Approx(0.2 + 0.24841).margin(1e-4));
}

TEST_CASE("one round gives no interval, and none gives nothing") {
  CHECK_FALSE(compare(std::vector<Series>{{1}, {2}}, 0.95)[1].interval);
  CHECK(compare(std::vector<Series>{{1}, {}}, 0.95).empty());
}

TEST_CASE("the best of fifteen identical configurations is a gain in under 1% of contests") {
  int gains = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    gains += contest(std::vector<double>(16, 1), seed).verdict == Verdict::gain ? 1 : 0;
  }
  CHECK(gains < 10);
}

TEST_CASE("a gain of a tenth is found among equals") {
  std::vector<double> merits(16, 1);
  merits[11] = 1.1;
  int found = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    const Results results = contest(merits, seed);
    found +=
        results.verdict == Verdict::gain && results.confirmation.configurations[1] == 11 ? 1 : 0;
  }
  CHECK(found >= 70);
}

TEST_CASE("a leader that fails while it is confirmed is no gain") {
  Results results;
  const auto measure = [](const Turn& turn) -> std::optional<double> {
    if (turn.configuration == 1 && turn.confirms && turn.round == 4) return std::nullopt;
    return 1.0 + static_cast<double>(turn.configuration);
  };
  hold_contest(2, 3, measure, results);
  CHECK(results.verdict == Verdict::no_gain);
}

TEST_CASE("figures are read as programs print them") {
  CHECK(figure("FOM = 1234.5 (z/s)\n") == 1234.5);
  CHECK(figure("FOM: 1,234,567\r\n") == 1234567);
  CHECK(figure("FOM 0.15D+03") == 150);
  CHECK(figure("FOM=2.5e-3s") == 0.0025);
  CHECK(figure("FOM (L2): .5") == 0.5);
  CHECK(figure("FOM 1.5,2.5") == 1.5);
  CHECK(figure("FOM 1\nFOM 2, done\nFOM is final\n3") == 2);
  CHECK_FALSE(figure("fom 1\n"));
}

TEST_CASE("a figure that is ambiguous or not positive is refused") {
  CHECK_THROWS_WITH(figure("FOM 12,5"), Catch::Contains("comma"));
  for (const std::string text : {"0", "-3", "nan after 5 steps", "Inf", "1e999"}) {
    CHECK_THROWS_WITH(figure("FOM " + text), Catch::Contains("above 0"));
  }
}
