// Where pages are, as the kernel reports it: move_pages for nodes, smaps for huge pages and files.
#pragma once

#include <span>

#include "backends/intervals.h"
#include "base/clock.h"
#include "plan/tiers.h"
#include "preload/place/shares.h"

namespace tierwise::place {

struct Residency {
  std::uint64_t present = 0;   // placed bytes that had pages
  std::uint64_t resident = 0;  // those of them that were in their tier
};

struct SitePages {
  SiteIndex site;
  backends::Range pages;
};

// `asked` is in the order of addresses. What the kernel does not tell by the deadline counts as not
// present.
void add_residency(const plan::Tier& tier, std::span<const SitePages> asked, Nanoseconds deadline,
                   std::span<Residency> by_site);

}  // namespace tierwise::place
