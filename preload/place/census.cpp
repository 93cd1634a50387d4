#include "preload/place/census.h"

#include <bit>

namespace tierwise::place {
namespace {

constexpr Nanoseconds longest_look = 100 * millisecond;

}  // namespace

Census::Census(const Routing& routing, const Ledgers& ledgers)
    : ledgers_(ledgers), sites_(routing.routes.size()) {
  for (const Destination& destination : routing.destinations) {
    tiers_.push_back(destination.tier);
    demotes_.push_back(destination.direction == Direction::demotes);
  }
}

// A cold site asks for no tier, so what there is to prove is that it left the default memory.
bool Census::is_proof(TierIndex tier, SiteIndex site) const {
  const Route& route = ledgers_.route(site);
  return route.is_cold ? demotes_[tier] : !route.way.empty() && route.way.first == tier;
}

plan::Backend Census::backend_of(SiteIndex site) const {
  auto tier = static_cast<TierIndex>(tiers_.size() - 1);
  while (tier != 0 && !is_proof(tier, site)) --tier;
  return tiers_[tier].backend;
}

std::uint64_t Census::held_by(SiteIndex site) const {
  std::uint64_t held = 0;
  for (TierIndex tier = 0; tier < tiers_.size(); ++tier) {
    if (is_proof(tier, site)) held += ledgers_.of(tier).shares().used(site);
  }
  return held;
}

// A site that has hardly been seen may go on when the time for second looks is used up.
bool Census::is_due(SiteIndex index) {
  Site& site = sites_[index];
  const std::uint64_t held = held_by(index);
  if (held == 0 || (!std::has_single_bit(++site.ends) && held <= 2 * site.most_held)) return false;
  const Nanoseconds elapsed = now() - start_;
  return held > 2 * site.most_present ? spent_ < longest_look + (elapsed / 100)
                                      : spent_ < elapsed / 200;
}

void Census::take() {
  const Nanoseconds start = now();
  std::vector<Residency> found(sites_.size());
  std::vector<SitePages> asked;
  for (TierIndex tier = 0; tier < tiers_.size(); ++tier) {
    asked.clear();
    ledgers_.of(tier).visit_charged_pages([&](SiteIndex site, Range pages) {
      if (is_proof(tier, site)) asked.push_back({site, pages});
    });
    if (!asked.empty()) add_residency(tiers_[tier], asked, start + longest_look, found);
  }
  for (SiteIndex index = 0; index < sites_.size(); ++index) {
    Site& site = sites_[index];
    site.most_held = std::max(site.most_held, held_by(index));
    site.most_present = std::max(site.most_present, found[index].present);
    if (4 * found[index].present >= 3 * site.most_present) site.shown = found[index];
  }
  spent_ += now() - start;
}

void Census::restart() {
  std::ranges::fill(sites_, Site{});
  start_ = now();
  spent_ = 0;
}

}  // namespace tierwise::place
