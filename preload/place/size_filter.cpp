#include "preload/place/size_filter.h"

#include <algorithm>

namespace tierwise::place {
namespace {

// Requests pass that are this many times smaller than any that was seen, and all larger ones.
constexpr std::uint64_t smaller_input = 16;

}  // namespace

SizeFilter::SizeFilter(const Routing& routing, bool enabled)
    : wishes_(routing.routes.size()), awaited_(routing.routes.size()) {
  for (SiteIndex index = 0; index < wishes_.size(); ++index) {
    const plan::Site& site = routing.sites[index];
    if (site.kind != ObjectKind::heap) continue;
    Wish& wish = wishes_[index];
    wish.least = enabled ? site.min_size : 0;
    smallest_request_ = std::min(smallest_request_, wish.least / smaller_input);
    if (routing.routes[index].packs && wish.least < smallest_block) {
      wish.first_granules = granules_in(wish.least / smaller_input);
      if (wish.least == site.max_size) wish.only_granules = granules_in(wish.least);
      for (std::uint32_t& count : std::span(wishers_).subspan(wish.first_granules)) ++count;
    }
    awaited_[index] = wish.least != 0;
    unmet_ += wish.least != 0 ? 1 : 0;
  }
  smallest_request_ = std::max(smallest_request_, smallest_block);
}

void SizeFilter::meet(SiteIndex site, std::uint64_t size) {
  if (!awaited_[site].exchange(false)) return;
  --unmet_;
  smallest_request_ = std::min(smallest_request_, std::max(size / smaller_input, smallest_block));
  // One size, in the trace and here, is most likely a type's.
  const Wish& wish = wishes_[site];
  if (wish.only_granules == 0 || size != wish.least) return;
  for (std::uint32_t& count : std::span(wishers_).subspan(wish.first_granules)) --count;
  ++wishers_[wish.only_granules];
}

void SizeFilter::widen(std::uint64_t size) {
  smallest_request_ = std::min(smallest_request_, std::max(size / smaller_input, smallest_block));
  if (size < smallest_block)
    widened_from_ = std::min(widened_from_, granules_in(size / smaller_input));
}

BySize<bool> SizeFilter::small_sizes() const {
  BySize<bool> sizes{};
  std::ranges::transform(wishers_, sizes.begin(), [](std::uint32_t count) { return count != 0; });
  std::ranges::fill(std::span(sizes).subspan(widened_from_), true);
  return sizes;
}

// Multiples of the golden ratio are spread evenly.
std::uint64_t draw_unchecked_bytes() noexcept {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local std::uint32_t phase = 0;
  phase += 0x9e3779b9;
  return phase >> 13;
}

}  // namespace tierwise::place
