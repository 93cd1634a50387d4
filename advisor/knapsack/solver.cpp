#include "advisor/knapsack/solver.h"

#include <glpk.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <stdexcept>

namespace tierwise::advisor {
namespace {

constexpr double tolerance = 1e-6;
constexpr double close_enough = 0.002;  // of the bound
// Pieces of equal size often have equal counts of samples. A long step passes none that tie, so
// later ones count up to this much less.
constexpr double tie_break = 1e-4;
// Relaxations times their columns.
constexpr std::size_t search_effort = 200'000;

// A piece in a tier.
struct Column {
  std::size_t piece;
  std::size_t tier;
  double gain;
};

struct Limit {
  std::size_t tier;
  std::uint32_t moment;

  auto operator<=>(const Limit&) const = default;
};

}  // namespace

// Few moments ever bind, so each becomes a row only once a solution has broken its limit.
class Solver::Programme {
 public:
  Programme(std::span<const Piece> pieces, std::size_t tiers) : pieces_(pieces), tiers_(tiers) {
    glp_set_obj_dir(problem_.get(), GLP_MAX);
    for (std::size_t piece = 0; piece < pieces.size(); ++piece) add_columns(piece);
    // The simplex method's tolerances are absolute, so numbers have to be near 1.
    double largest_gain = 0;
    for (const Column& column : columns_) largest_gain = std::max(largest_gain, column.gain);
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const double place = static_cast<double>(index) / static_cast<double>(columns_.size());
      glp_set_obj_coef(problem_.get(), number(index),
                       1000 * (1 - (tie_break * place)) * columns_[index].gain / largest_gain);
    }
  }

  Solution solve(std::span<const std::uint64_t> capacities) {
    capacities_.assign(capacities.begin(), capacities.end());
    for (const auto& [limit, row] : rows_) bound_row(limit, row);
    best_ = {.parts = std::vector<double>(pieces_.size() * tiers_)};
    if (columns_.empty()) return best_;
    effort_ = 0;
    const std::optional<Values> relaxed = relax();
    if (!relaxed) throw std::logic_error("the simplex method failed");
    best_.bound = gain_of(*relaxed);
    search(*relaxed);
    return best_;
  }

 private:
  using Values = std::vector<double>;  // by column

  static int number(std::size_t index) { return static_cast<int>(index) + 1; }

  void add_columns(std::size_t piece) {
    std::vector<int> numbers{0};  // GLPK counts from 1
    for (std::size_t tier = 0; tier < tiers_; ++tier) {
      if (!(pieces_[piece].gains[tier] > 0)) continue;
      columns_.push_back({piece, tier, pieces_[piece].gains[tier]});
      numbers.push_back(glp_add_cols(problem_.get(), 1));
      glp_set_col_bnds(problem_.get(), numbers.back(), GLP_DB, 0, 1);
      glp_set_col_stat(problem_.get(), numbers.back(), GLP_NU);
    }
    for (const Piece::Need& need : pieces_[piece].needs) {
      moments_ = std::max<std::size_t>(moments_, need.moment + 1);
      unit_ = std::max(unit_, static_cast<double>(need.bytes) / 1000);
    }
    if (numbers.size() <= 2) return;
    glp_set_row_bnds(problem_.get(), add_row(numbers, std::vector<double>(numbers.size(), 1)),
                     GLP_UP, 0, 1);
  }

  int add_row(const std::vector<int>& numbers, const std::vector<double>& factors) {
    const int row = glp_add_rows(problem_.get(), 1);
    glp_set_mat_row(problem_.get(), row, static_cast<int>(numbers.size()) - 1, numbers.data(),
                    factors.data());
    return row;
  }

  void bound_row(Limit limit, int row) {
    glp_set_row_bnds(problem_.get(), row, GLP_UP, 0,
                     static_cast<double>(capacities_[limit.tier]) / unit_);
  }

  void add_limit(Limit limit) {
    std::vector<int> numbers{0};
    std::vector<double> factors{0};
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      if (columns_[index].tier != limit.tier) continue;
      const auto& needs = pieces_[columns_[index].piece].needs;
      const auto need = std::ranges::find(needs, limit.moment, &Piece::Need::moment);
      if (need == needs.end()) continue;
      numbers.push_back(number(index));
      factors.push_back(static_cast<double>(need->bytes) / unit_);
    }
    bound_row(limit, rows_[limit] = add_row(numbers, factors));
  }

  // By tier, then moment.
  [[nodiscard]] std::vector<double> loads(const Values& values) const {
    std::vector<double> bytes(tiers_ * moments_);
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      if (values[index] == 0) continue;
      for (const Piece::Need& need : pieces_[columns_[index].piece].needs) {
        bytes[(columns_[index].tier * moments_) + need.moment] +=
            values[index] * static_cast<double>(need.bytes);
      }
    }
    return bytes;
  }

  // Adds the worst few of each tier.
  bool add_broken_limits(const Values& values) {
    const std::vector<double> bytes = loads(values);
    const std::size_t rows_before = rows_.size();
    for (std::size_t tier = 0; tier < tiers_; ++tier) {
      std::vector<std::pair<double, std::uint32_t>> broken;
      for (std::uint32_t moment = 0; moment < moments_; ++moment) {
        const double load = bytes[(tier * moments_) + moment];
        if (load > static_cast<double>(capacities_[tier]) && !rows_.contains({tier, moment})) {
          broken.emplace_back(-load, moment);
        }
      }
      std::ranges::sort(broken);
      broken.resize(std::min(broken.size(), 2 + (rows_before / 2)));
      for (const auto& [load, moment] : broken) add_limit({tier, moment});
    }
    return rows_.size() != rows_before;
  }

  // The best solution if all pieces that are not yet decided could be divided.
  std::optional<Values> relax() {
    glp_smcp settings;
    glp_init_smcp(&settings);
    settings.msg_lev = GLP_MSG_OFF;
    // New rows and bounds keep the dual feasible, and one long step passes many pieces.
    settings.meth = GLP_DUALP;
    settings.r_test = GLP_RT_FLIP;
    Values values(columns_.size());
    do {
      effort_ += columns_.size();
      if (glp_simplex(problem_.get(), &settings) != 0) {
        glp_std_basis(problem_.get());
        glp_simplex(problem_.get(), &settings);
      }
      if (glp_get_status(problem_.get()) != GLP_OPT) return std::nullopt;
      for (std::size_t index = 0; index < values.size(); ++index) {
        const double value = glp_get_col_prim(problem_.get(), number(index));
        values[index] = value < tolerance ? 0 : (value > 1 - tolerance ? 1 : value);
      }
    } while (add_broken_limits(values));
    return values;
  }

  [[nodiscard]] double gain_of(const Values& values) const {
    double gain = 0;
    for (std::size_t index = 0; index < values.size(); ++index)
      gain += values[index] * columns_[index].gain;
    return gain;
  }

  [[nodiscard]] bool is_divisible(std::size_t index) const {
    return pieces_[columns_[index].piece].divisible;
  }

  // Takes off what the tolerances let through, from the pieces that lose least by it.
  void trim(Values& values) const {
    for (;;) {
      const std::vector<double> bytes = loads(values);
      std::size_t at = 0;
      const auto excess = [&] {
        return bytes[at] - static_cast<double>(capacities_[at / moments_]);
      };
      while (at < bytes.size() && excess() < 0.5) ++at;
      if (at == bytes.size()) return;

      struct Cut {
        double loss = INFINITY;
        std::size_t index = 0;
        double part = 0;
      } least;
      for (std::size_t index = 0; index < values.size(); ++index) {
        if (values[index] == 0 || columns_[index].tier != at / moments_) continue;
        const auto& needs = pieces_[columns_[index].piece].needs;
        const auto need = std::ranges::find(needs, at % moments_, &Piece::Need::moment);
        if (need == needs.end() || need->bytes == 0) continue;
        const double part =
            is_divisible(index)
                ? std::min(values[index], (excess() + 0.25) / static_cast<double>(need->bytes))
                : 1;
        if (part * columns_[index].gain < least.loss)
          least = {part * columns_[index].gain, index, part};
      }
      values[least.index] -= least.part;
    }
  }

  // Leaves out the divided pieces that may not be, and keeps the result if it is the best so far.
  void offer(Values values) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (!is_divisible(index)) values[index] = std::floor(values[index]);
    }
    trim(values);
    if (gain_of(values) <= best_.gain) return;
    best_.gain = gain_of(values);
    for (std::size_t index = 0; index < values.size(); ++index) {
      best_.parts[(columns_[index].piece * tiers_) + columns_[index].tier] = values[index];
    }
  }

  // Depth first, on the divided piece that matters most.
  void search(const Values& values) {
    offer(values);
    std::optional<std::size_t> split;
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (is_divisible(index) || values[index] == std::floor(values[index])) continue;
      if (!split || columns_[index].gain > columns_[*split].gain) split = index;
    }
    if (!split) return;
    const auto promising = [&](double bound) { return bound * (1 - close_enough) > best_.gain; };
    const double nearer = std::round(values[*split]);
    for (const double choice : {nearer, 1 - nearer}) {
      if (!promising(gain_of(values)) || effort_ > search_effort + (50 * columns_.size())) break;
      glp_set_col_bnds(problem_.get(), number(*split), GLP_FX, choice, choice);
      if (const std::optional<Values> next = relax(); next && promising(gain_of(*next)))
        search(*next);
    }
    glp_set_col_bnds(problem_.get(), number(*split), GLP_DB, 0, 1);
  }

  std::span<const Piece> pieces_;
  std::size_t tiers_;
  std::size_t moments_ = 0;
  double unit_ = 1;  // bytes
  std::vector<Column> columns_;
  std::map<Limit, int> rows_;
  std::unique_ptr<glp_prob, decltype(&glp_delete_prob)> problem_{glp_create_prob(),
                                                                 glp_delete_prob};

  std::vector<std::uint64_t> capacities_;
  Solution best_;
  std::size_t effort_ = 0;
};

Solver::Solver(std::span<const Piece> pieces, std::size_t tiers)
    : programme_(std::make_unique<Programme>(pieces, tiers)) {}

Solver::~Solver() = default;

Solution Solver::solve(std::span<const std::uint64_t> capacities) {
  return programme_->solve(capacities);
}

}  // namespace tierwise::advisor
