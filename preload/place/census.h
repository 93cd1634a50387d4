// Asks the kernel where the pages of placed blocks are. One look takes in all sites. Looks come
// before blocks are freed, ever more rarely, and at exit.
#pragma once

#include <vector>

#include "base/clock.h"
#include "preload/place/ledgers.h"
#include "preload/place/residency.h"

namespace tierwise::place {

class Census {
 public:
  Census(const Routing& routing, const Ledgers& ledgers);

  // Call it once before each of the site's blocks ends.
  bool is_due(SiteIndex site);
  void take();
  void restart();

  // From the latest look that found about as many of its pages as any did.
  [[nodiscard]] Residency of(SiteIndex site) const { return sites_[site].shown; }
  // Of the slowest tier that is looked at for the site.
  [[nodiscard]] plan::Backend backend_of(SiteIndex site) const;

 private:
  struct Site {
    Residency shown;
    std::uint64_t most_present = 0;
    std::uint64_t most_held = 0;  // at any look
    std::uint64_t ends = 0;
  };

  [[nodiscard]] bool is_proof(TierIndex tier, SiteIndex site) const;
  [[nodiscard]] std::uint64_t held_by(SiteIndex site) const;

  const Ledgers& ledgers_;
  std::vector<plan::Tier> tiers_;
  std::vector<bool> demotes_;
  std::vector<Site> sites_;
  Nanoseconds start_ = now();
  Nanoseconds spent_ = 0;
};

}  // namespace tierwise::place
