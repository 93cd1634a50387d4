// The strategy `best`: gives the solver each range of each object, and turns its answer into what
// a plan can say.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "advisor/knapsack/allotment.h"
#include "advisor/knapsack/solver.h"

namespace tierwise::advisor {

class Planner {
 public:
  // `problem` must outlive it, and its allotments.
  explicit Planner(const Problem& problem);

  // Never passes a capacity at any moment.
  std::vector<Allotment> plan(std::span<const std::uint64_t> capacities);
  // On the gain of any plan, if there are two tiers.
  double bound(std::uint64_t capacity);

 private:
  // The parts of a candidate's range r in tier t, at [r * tiers + t]. The last tier is not listed.
  using Split = std::vector<double>;

  std::vector<Allotment> fit(std::span<const std::uint64_t> capacities);
  void make_pieces();
  [[nodiscard]] Piece piece_of(const Candidate& candidate, const Range& range) const;
  [[nodiscard]] std::vector<Split> splits_of(const Solution& solution) const;
  void spare_what_gains_nothing(std::vector<Split>& splits) const;
  // Returns false, and bars a tier, if the candidate is in more than the two that a plan can name.
  bool allot(const Candidate& candidate, const Split& split, std::vector<Allotment>& allotments);

  const Problem& problem_;
  std::size_t tiers_;
  std::vector<std::size_t> singles_;               // candidates with a piece for each range
  std::vector<std::vector<std::size_t>> bundles_;  // candidates that make one piece together
  std::set<std::pair<const Candidate*, std::size_t>> barred_;
  std::map<const Candidate*, double> discounts_;  // on the gains, during one plan
  std::vector<Piece> pieces_;
  std::optional<Solver> solver_;
};

}  // namespace tierwise::advisor
