#include "advisor/profile/cost.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/size.h"

namespace tierwise::advisor {
namespace {

constexpr std::uint64_t line_size = 64;
constexpr std::uint64_t range_size = 4 * KiB;
constexpr std::size_t max_touches = 1 << 16;
// Any two samples may meet by chance.
constexpr std::size_t min_repeats = 3;

// Calls `visit` with each run of items that have the same key.
template <class Item, class Key, class Visit>
void for_each_run(std::span<Item> items, Key key, Visit visit) {
  while (!items.empty()) {
    std::size_t length = 1;
    while (length < items.size() && key(items[length]) == key(items[0])) ++length;
    visit(items.first(length));
    items = items.subspan(length);
  }
}

template <class Items>
double weight_of(const Items& items) {
  double sum = 0;
  for (const auto& item : items) sum += item.weight;
  return sum;
}

}  // namespace

void Tally::add(const trace::Sample& sample, bool is_placeable) {
  const auto amount = static_cast<double>(sample.weight);
  ++samples;
  weight += amount;
  squares += amount * amount;
  if (is_placeable) placeable += amount;
  if (sample.dependent) dependent += amount;
  if (sample.access == trace::Access::store) stores += amount;
}

void Tally::operator+=(const Tally& other) {
  samples += other.samples;
  weight += other.weight;
  squares += other.squares;
  placeable += other.placeable;
  cached += other.cached;
  dependent += other.dependent;
  stores += other.stores;
}

void Tally::discount(double cached_weight) {
  const double kept = std::max(0.0, 1 - (cached_weight / weight));
  cached += weight * (1 - kept);
  weight *= kept;
  squares *= kept;
  placeable *= kept;
  dependent *= kept;
  stores *= kept;
}

double Tally::effective_samples() const { return squares > 0 ? weight * weight / squares : 0; }

// The variance of a ratio of weighted sums. With equal weights it is the binomial p(1 - p)/n.
Share share_of(const Tally& part, const Tally& whole) {
  if (whole.weight <= 0) return {};
  const double p = part.weight / whole.weight;
  const double others = std::max(0.0, whole.squares - part.squares);
  return {p, errors_in_95 * std::sqrt(((1 - p) * (1 - p) * part.squares) + (p * p * others)) /
                 whole.weight};
}

void Accesses::add(const trace::Sample& sample, bool is_placeable, const Block& block) {
  tally_.add(sample, is_placeable);
  if (sample.inexact) return;
  exact_weight_ += static_cast<double>(sample.weight);
  Touch touch{sample.address, sample.thread, static_cast<float>(sample.weight)};
  touch.level = block.level;
  if (block.large()) {
    touch.offset =
        static_cast<float>(sample.address - block.address) / static_cast<float>(block.size);
  }
  if (++exact_samples_ <= max_touches) {
    touches_.push_back(touch);
  } else if (const std::uint64_t slot = random_() % exact_samples_; slot < max_touches) {
    touches_[slot] = touch;
  }
}

// A piece is hot if it drew more samples than it would if all fell evenly on one cache full. Lines
// find scattered hot words; pages find a hot range long before its lines have been sampled twice.
Accesses::Resident Accesses::hot_part_of_thread(std::span<Touch> touches,
                                                std::uint64_t cache_size) {
  Resident hot;
  const auto take_if_hot = [&](std::span<Touch> piece, std::uint64_t size) {
    if (piece.size() < min_repeats || piece.size() * cache_size <= touches.size() * size) {
      return false;
    }
    for (Touch& touch : piece) touch.hot = true;
    hot.bytes += size;
    hot.weight += weight_of(piece);
    return true;
  };
  const auto range_of = [](const Touch& touch) { return touch.address / range_size; };
  const auto line_of = [](const Touch& touch) { return touch.address / line_size; };
  for_each_run(touches, range_of, [&](std::span<Touch> range) {
    if (take_if_hot(range, range_size)) return;
    for_each_run(range, line_of, [&](std::span<Touch> line) { take_if_hot(line, line_size); });
  });
  return hot;
}

Accesses::Resident Accesses::hot_part(std::uint64_t cache_size) {
  std::ranges::sort(touches_, [](const Touch& a, const Touch& b) {
    return std::tie(a.thread, a.address) < std::tie(b.thread, b.address);
  });
  Resident hot;
  const auto thread_of = [](const Touch& touch) { return touch.thread; };
  for_each_run<Touch>(touches_, thread_of, [&](std::span<Touch> touches) {
    const Resident own = hot_part_of_thread(touches, cache_size);
    hot.bytes = std::max(hot.bytes, own.bytes);  // each thread has a cache to itself
    hot.weight += own.weight;
  });
  if (hot.weight > 0) hot.weight = exact_weight_ * (hot.weight / weight_of(touches_));
  return hot;
}

void Accesses::discount(double cached_weight) {
  tally_.discount(cached_weight);
  discounted_ = true;
}

template <class Position>
Spread Accesses::spread_by(Position position_of) const {
  Spread spread;
  // Each touch stands for more samples if only some were kept.
  const double scale = exact_weight_ / std::max(weight_of(touches_), 1.0);
  for (const Touch& touch : touches_) {
    const double position = position_of(touch);
    if (position >= 0 && !(touch.hot && discounted_)) spread.add(position, touch.weight * scale);
  }
  return spread;
}

Spread Accesses::spread() const {
  return spread_by([](const Touch& touch) { return touch.offset; });
}

Spread Accesses::arrivals(std::uint64_t footprint) const {
  if (footprint == 0) return {};
  return spread_by(
      [&](const Touch& touch) { return touch.level.bytes() / static_cast<double>(footprint); });
}

void discount_cached(std::span<const SampledData> data, std::uint64_t cache_size) {
  struct Candidate : Accesses::Resident {
    Accesses* accesses = nullptr;
  };
  std::vector<Candidate> candidates;
  for (const auto& [accesses, peak_bytes] : data) {
    const Accesses::Resident resident =
        peak_bytes <= cache_size
            ? Accesses::Resident{std::max(peak_bytes, line_size), accesses->tally().weight}
            : accesses->hot_part(cache_size);
    if (resident.weight > 0) candidates.push_back({resident, accesses});
  }
  std::ranges::stable_sort(candidates, std::greater{}, [](const Candidate& candidate) {
    return candidate.weight / static_cast<double>(candidate.bytes);
  });
  // The last one in may overflow the cache, or a few hot words would shut out a table of its size.
  std::uint64_t used = 0;
  for (const Candidate& candidate : candidates) {
    if (used >= cache_size) break;
    used += candidate.bytes;
    candidate.accesses->discount(candidate.weight);
  }
}

}  // namespace tierwise::advisor
