// From samples to memory cost.
//
// A timer also catches a program waiting for its own core's cache, which no tier makes faster. So
// the data that draws the most samples for its size, up to one cache full, costs nothing.
#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "advisor/profile/block.h"
#include "advisor/profile/spread.h"
#include "trace/records.h"

namespace tierwise::advisor {

struct Tally {
  std::uint64_t samples = 0;
  double weight = 0;     // after any discount
  double squares = 0;    // of the samples' weights
  double placeable = 0;  // the part of `weight` on blocks that can be placed
  double cached = 0;     // what was discounted
  double dependent = 0;  // the part of `weight` that waits for latency, not bandwidth
  double stores = 0;     // and the part that writes

  void add(const trace::Sample& sample, bool is_placeable = false);
  void operator+=(const Tally& other);
  void discount(double cached_weight);

  // How many samples of equal weight would tell as much.
  [[nodiscard]] double effective_samples() const;
};

// Half of a 95% confidence interval, in standard errors.
inline constexpr double errors_in_95 = 1.96;

struct Share {
  double value = 0;
  double error = 0;  // half the width of its 95% confidence interval
};

Share share_of(const Tally& part, const Tally& whole);

// The samples on one site's blocks in one process.
class Accesses {
 public:
  struct Resident {
    std::uint64_t bytes = 0;
    double weight = 0;
  };

  // `block` holds its address.
  void add(const trace::Sample& sample, bool is_placeable, const Block& block = {});

  // The lines and pages that a thread comes back to so often that its cache can keep them.
  Resident hot_part(std::uint64_t cache_size);

  void discount(double cached_weight);

  // Of the exact samples on large blocks that were not discounted.
  [[nodiscard]] Spread spread() const;
  // Of the same on all blocks, by their level as a fraction of `footprint`.
  [[nodiscard]] Spread arrivals(std::uint64_t footprint) const;

  Tally& tally() { return tally_; }

 private:
  struct Touch {
    std::uint64_t address = 0;
    std::uint32_t thread = 0;
    float weight = 0;
    float offset = -1;  // as a fraction of its block, if that is large
    Level level{};
    bool hot = false;
  };

  static Resident hot_part_of_thread(std::span<Touch> touches, std::uint64_t cache_size);

  template <class Position>
  Spread spread_by(Position position_of) const;

  Tally tally_;
  std::vector<Touch> touches_;  // an even draw from the exact samples, of bounded size
  std::uint64_t exact_samples_ = 0;
  double exact_weight_ = 0;
  bool discounted_ = false;
  std::minstd_rand random_;  // never seeded: a trace has one answer
};

struct SampledData {
  Accesses* accesses = nullptr;
  std::uint64_t peak_bytes = 0;
};

// `data` is all that one process was sampled on.
void discount_cached(std::span<const SampledData> data, std::uint64_t cache_size);

}  // namespace tierwise::advisor
