#include "advisor/knapsack/best.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace tierwise::advisor {
namespace {

// With several tiers to fill, the solver is slow on many more pieces than twice this.
constexpr std::size_t most_singles = 200;
// Plans give fractions in millionths, for people to read.
constexpr double digits = 1e6;
// A quota that gains less of what the solver counted on is worth solving again.
constexpr double least_yield = 0.9;
// Data is nearly cold below this part of the average cost per byte.
constexpr double cold_density = 0.1;
// Many doubtful gains make a sure one, so no more of the memory cost is given up.
constexpr double most_spared = 0.005;

double bytes_of(const Candidate& candidate) {
  return static_cast<double>(candidate.object->reservation());
}

double bytes_of(const Problem& problem, std::span<const std::size_t> candidates) {
  double bytes = 0;
  for (const std::size_t index : candidates) bytes += bytes_of(problem.candidates[index]);
  return bytes;
}

// Groups like candidates, in about equal amounts.
std::vector<std::vector<std::size_t>> bundle(const Problem& problem, std::span<std::size_t> minor) {
  std::ranges::stable_sort(minor, std::greater{}, [&](std::size_t index) {
    const Candidate& candidate = problem.candidates[index];
    const Tally& cost = candidate.object->cost;
    return std::tuple(candidate.first_tier == 0, cost.dependent > cost.weight / 2,
                      candidate.share / bytes_of(candidate));
  });
  const double amount = bytes_of(problem, minor) / most_singles;
  std::vector<std::vector<std::size_t>> bundles;
  for (double filled = amount; const std::size_t index : minor) {
    if (filled >= amount) {
      bundles.emplace_back();
      filled = 0;
    }
    bundles.back().push_back(index);
    filled += bytes_of(problem.candidates[index]);
  }
  return bundles;
}

// So much of a range, on the side of its denser neighbour.
plan::Part part_of(std::span<const Range> ranges, std::size_t index, double fraction) {
  const Range& range = ranges[index];
  if (fraction == 1) return {range.begin, range.end};
  const double length = fraction * range.length();
  const double before = index > 0 ? ranges[index - 1].density() : 0;
  const double after = index + 1 < ranges.size() ? ranges[index + 1].density() : 0;
  if (after > before) return {std::ceil((range.end - length) * digits) / digits, range.end};
  return {range.begin, std::floor((range.begin + length) * digits) / digits};
}

// Gives the allotment these fractions of its candidate's ranges.
void divide(Allotment& allotment, std::span<const double> fractions) {
  const Candidate& candidate = *allotment.candidate;
  const Object& object = *candidate.object;
  if (cut_of(object) == Cut::quota) {
    allotment.fraction = 0;
    for (std::size_t index = 0; index < fractions.size(); ++index)
      allotment.fraction += fractions[index] * candidate.ranges[index].length();
    allotment.share = candidate.share_below(static_cast<double>(allotment.quota()) /
                                            static_cast<double>(object.process_footprint));
    return;
  }
  std::vector<std::size_t> order(fractions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{},
                           [&](std::size_t index) { return candidate.ranges[index].density(); });
  allotment.fraction = allotment.share = 0;
  for (const std::size_t index : order) {
    const plan::Part part = part_of(candidate.ranges, index, fractions[index]);
    const double length = part.end - part.begin;
    const bool is_sliver = length * static_cast<double>(object.requests.max_size) <
                           static_cast<double>(object.page_size);
    if (fractions[index] < 1 && is_sliver) continue;
    allotment.parts.push_back(part);
    allotment.fraction += length;
    allotment.share += candidate.share * candidate.ranges[index].density() * length;
  }
}

// With two tiers, of which the second is the default memory.
double gain_of(const Problem& problem, std::span<const Allotment> allotments) {
  double gain = 0;
  for (const Allotment& allotment : allotments) {
    const Candidate& candidate = *allotment.candidate;
    gain += problem.gain(candidate, {.cost = allotment.share / candidate.share}, 0);
  }
  return gain;
}

}  // namespace

Planner::Planner(const Problem& problem)
    : problem_(problem), tiers_(problem.memory.last()), singles_(problem.candidates.size()) {
  std::iota(singles_.begin(), singles_.end(), 0);
  if (tiers_ > 1 && singles_.size() > 2 * most_singles) {
    const double all = bytes_of(problem, singles_);
    std::ranges::stable_sort(singles_, std::greater{}, [&](std::size_t index) {
      return problem.candidates[index].share + (bytes_of(problem.candidates[index]) / all);
    });
    bundles_ = bundle(problem, std::span(singles_).subspan(most_singles));
    singles_.resize(most_singles);
  }
  make_pieces();
}

Piece Planner::piece_of(const Candidate& candidate, const Range& range) const {
  const Object& object = *candidate.object;
  Piece piece{.divisible = problem_.can_divide(object)};
  const auto discount = discounts_.find(&candidate);
  const double yield = discount == discounts_.end() ? 1 : discount->second;
  for (std::uint32_t moment = 0; moment < problem_.profile.moments; ++moment) {
    const auto bytes = static_cast<double>(object.footprint_at(moment) * object.processes);
    if (bytes > 0)
      piece.needs.push_back({moment, static_cast<std::uint64_t>(bytes * range.length())});
  }
  for (std::size_t tier = 0; tier < tiers_; ++tier) {
    piece.gains.push_back(
        barred_.contains({&candidate, tier}) ? 0 : yield * problem_.gain(candidate, range, tier));
  }
  return piece;
}

void Planner::make_pieces() {
  solver_.reset();
  pieces_.clear();
  for (const std::size_t index : singles_) {
    const Candidate& candidate = problem_.candidates[index];
    for (const Range& range : candidate.ranges) pieces_.push_back(piece_of(candidate, range));
  }
  for (const std::vector<std::size_t>& members : bundles_) {
    Piece& sum = pieces_.emplace_back();
    sum.gains.resize(tiers_);
    for (std::uint32_t moment = 0; moment < problem_.profile.moments; ++moment)
      sum.needs.push_back({moment, 0});
    for (const std::size_t index : members) {
      const Piece piece = piece_of(problem_.candidates[index], Range{});
      for (const auto& [moment, bytes] : piece.needs) sum.needs[moment].bytes += bytes;
      std::ranges::transform(sum.gains, piece.gains, sum.gains.begin(), std::plus{});
    }
  }
  solver_.emplace(pieces_, tiers_);
}

std::vector<Planner::Split> Planner::splits_of(const Solution& solution) const {
  std::vector<Split> splits;
  splits.reserve(problem_.candidates.size());
  for (const Candidate& candidate : problem_.candidates)
    splits.emplace_back(candidate.ranges.size() * tiers_);
  auto next = solution.parts.begin();
  for (const std::size_t index : singles_) {
    for (double& part : splits[index]) part = *next++;
  }
  for (const std::vector<std::size_t>& members : bundles_) {
    // Its members go whole, to one tier after another.
    auto member = members.begin();
    double room = 1;
    for (std::size_t tier = 0; tier < tiers_; ++tier) {
      room += *next++ * bytes_of(problem_, members);
      for (; member != members.end() && bytes_of(problem_.candidates[*member]) <= room; ++member) {
        if (tier < problem_.candidates[*member].first_tier) break;
        room -= bytes_of(problem_.candidates[*member]);
        for (std::size_t at = tier; at < splits[*member].size(); at += tiers_)
          splits[*member][at] = 1;
      }
    }
  }
  return splits;
}

// Takes back the room of nearly cold ranges that gain no more than their sampling error, and of
// cuts too thin to hold one sample. The coldest go first.
void Planner::spare_what_gains_nothing(std::vector<Split>& splits) const {
  // Then even cold data is placed to make room in the default memory.
  if (problem_.memory.demotes()) return;
  struct Doubt {
    double density;
    double share;
    std::span<double> parts;
  };
  std::vector<Doubt> doubts;
  const auto peak = static_cast<double>(problem_.profile.peak.footprint);
  for (std::size_t index = 0; index < splits.size(); ++index) {
    const Candidate& candidate = problem_.candidates[index];
    for (std::size_t at = 0; at < candidate.ranges.size(); ++at) {
      const Range& range = candidate.ranges[at];
      const std::span parts = std::span(splits[index]).subspan(at * tiers_, tiers_);
      const double placed = std::reduce(parts.begin(), parts.end());
      const double density = candidate.share * range.density() * peak / bytes_of(candidate);
      const double samples = candidate.object->cost.effective_samples() * range.cost;
      const bool is_noise = density < cold_density && placed * std::sqrt(samples) <= errors_in_95;
      const bool is_sliver = placed < 1 && placed * samples < 1;
      if (placed > 0 && (is_noise || is_sliver))
        doubts.push_back({density, placed * candidate.share * range.cost, parts});
    }
  }
  std::ranges::stable_sort(doubts, {}, &Doubt::density);
  for (double spared = 0; const Doubt& doubt : doubts) {
    if (spared + doubt.share > most_spared) continue;
    spared += doubt.share;
    std::ranges::fill(doubt.parts, 0);
  }
}

bool Planner::allot(const Candidate& candidate, const Split& split,
                    std::vector<Allotment>& allotments) {
  std::vector<double> gains(tiers_);
  double placed = 0;
  for (std::size_t at = 0; at < split.size(); ++at) {
    const Range& range = candidate.ranges[at / tiers_];
    gains[at % tiers_] += split[at] * std::abs(problem_.gain(candidate, range, at % tiers_));
    placed += split[at] * range.length();
  }
  std::vector<std::size_t> used;
  for (std::size_t tier = 0; tier < tiers_; ++tier) {
    if (gains[tier] > 0) used.push_back(tier);
  }
  if (used.empty()) return true;
  const std::size_t least =
      std::ranges::min(used, {}, [&](std::size_t tier) { return gains[tier]; });
  if (placed < 1 - (1 / digits / digits)) used.push_back(tiers_);
  if (used.size() > 2) {
    barred_.emplace(&candidate, least);
    return false;
  }

  Allotment allotment = problem_.whole(candidate, used[0]);
  if (used.size() == 2) {
    std::vector<double> fractions;
    for (std::size_t at = used[0]; at < split.size(); at += tiers_) fractions.push_back(split[at]);
    divide(allotment, fractions);
    allotment.rest = used[1];
    if (allotment.fraction == 0 || allotment.quota() == 0)
      allotment = problem_.whole(candidate, used[1]);
  }
  if (allotment.tier < tiers_) allotments.push_back(std::move(allotment));
  return true;
}

std::vector<Allotment> Planner::plan(std::span<const std::uint64_t> capacities) {
  std::vector<Allotment> first = fit(capacities);
  // A quota may end before the hot blocks that the solver took it for. Others may gain more there.
  for (const Allotment& allotment : first) {
    const Candidate& candidate = *allotment.candidate;
    if (candidate.arrivals.size() < 2) continue;
    const double hoped = candidate.share * cost_below(candidate.ranges, allotment.fraction);
    if (allotment.share < least_yield * hoped) discounts_[&candidate] = allotment.share / hoped;
  }
  if (discounts_.empty()) return first;
  make_pieces();
  std::vector<Allotment> second = fit(capacities);
  discounts_.clear();
  make_pieces();
  return gain_of(problem_, second) > gain_of(problem_, first) ? second : first;
}

std::vector<Allotment> Planner::fit(std::span<const std::uint64_t> capacities) {
  std::vector<std::uint64_t> offered(capacities.begin(), capacities.end());
  for (unsigned overflows = 0;;) {
    std::vector<Split> splits = splits_of(solver_->solve(offered));
    spare_what_gains_nothing(splits);
    std::vector<Allotment> allotments;
    bool can_be_said = true;
    for (std::size_t index = 0; index < splits.size(); ++index) {
      can_be_said &= allot(problem_.candidates[index], splits[index], allotments);
    }
    if (!can_be_said) {
      make_pieces();
      continue;
    }
    // Whole pages and quotas take more than the solver's fractions, so it is offered that less.
    const std::vector<std::uint64_t> peaks = problem_.peaks(allotments);
    if (std::ranges::equal(peaks, capacities, std::less_equal{})) return allotments;
    for (std::size_t tier = 0; tier < tiers_; ++tier) {
      const std::uint64_t excess = peaks[tier] - std::min(peaks[tier], capacities[tier]);
      if (excess == 0) continue;
      // A tier that is offered nothing can still get what others' rounding leaves over.
      if (offered[tier] == 0) std::ranges::fill(offered, 0);
      offered[tier] -= std::min(offered[tier], excess << std::min(overflows / 3, 20U));
    }
    ++overflows;
  }
}

double Planner::bound(std::uint64_t capacity) {
  return solver_->solve(std::span(&capacity, 1)).bound;
}

}  // namespace tierwise::advisor
