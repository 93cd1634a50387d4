#include "cli/tune/contest.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace tierwise::cli::tune {
namespace {

// `first` tells the stage, and the runs that may follow it.
void run_stage(Stage& stage, const Turn& first, const Measure& measure) {
  stage.merits.resize(stage.configurations.size());
  std::vector<std::size_t> order = stage.configurations;
  std::mt19937 random(first.rounds);
  for (Turn turn = first; turn.round <= turn.rounds && order.size() > 1; ++turn.round) {
    // Half the rounds mirror the one before, which cancels a steady drift within rounds too.
    if (turn.round % 2 == 1) {
      std::ranges::shuffle(order, random);
    } else {
      std::ranges::reverse(order);
    }
    turn.runs_left = first.runs_left + (order.size() * (turn.rounds - turn.round + 1));
    for (const std::size_t configuration : std::vector(order)) {
      turn.configuration = configuration;
      const auto at =
          std::ranges::find(stage.configurations, configuration) - stage.configurations.begin();
      if (const std::optional<double> merit = measure(turn)) {
        stage.merits[at].push_back(*merit);
      } else {
        stage.configurations.erase(stage.configurations.begin() + at);
        stage.merits.erase(stage.merits.begin() + at);
        std::erase(order, configuration);
      }
      --turn.runs_left;
    }
  }
}

bool shows_gain(const Stage& stage) {
  if (stage.merits.size() < 2) return false;
  const std::optional<Interval> interval = compare(stage.merits, verdict_confidence)[1].interval;
  return interval && interval->low > 1;
}

}  // namespace

void hold_contest(std::size_t configurations, unsigned rounds, const Measure& measure,
                  Results& results) {
  const unsigned confirming_rounds = rounds * confirming_rounds_per_round;
  Stage& search = results.search;
  search.configurations.resize(configurations);
  std::iota(search.configurations.begin(), search.configurations.end(), 0);
  run_stage(search, {.round = 1, .rounds = rounds, .runs_left = std::size_t{2} * confirming_rounds},
            measure);

  const std::vector<Comparison> field = compare(search.merits, confidence);
  if (const auto leader = std::ranges::max_element(field, {}, &Comparison::ratio) - field.begin();
      leader != 0) {
    results.confirmation.configurations = {0, search.configurations[leader]};
    run_stage(results.confirmation, {.confirms = true, .round = 1, .rounds = confirming_rounds},
              measure);
  }
  results.verdict = shows_gain(results.confirmation) ? Verdict::gain : Verdict::no_gain;
}

}  // namespace tierwise::cli::tune
