#include "preload/place/shares.h"

#include <map>

namespace tierwise::place {

Shares::Shares(std::span<const Quota> quotas, std::uint64_t budget, std::uint64_t planned,
               std::uint64_t page)
    : budget_(std::min(budget, unlimited)), page_(page) {
  std::uint64_t unclaimed = budget_;
  for (const auto [bytes, processes, largest_request] : quotas) {
    // Sites that all live together have their quotas cut now, not their pages moved out later.
    const std::uint64_t room = part_of(planned == 0 ? unclaimed : budget_, processes);
    const std::uint64_t quota = round_up(std::min(bytes, room), page);
    unclaimed = surplus(unclaimed, quota * processes);
    most_processes_ = std::max(most_processes_, processes);
    sites_.push_back({quota, processes, largest_request});
  }
  slack_ = part_of(planned == 0 ? unclaimed : std::max(unclaimed, surplus(budget_, planned)),
                   most_processes_);
  limit_ = find_limit();
}

// The budget goes furthest with the sites that fewest processes have.
std::uint64_t Shares::find_limit() const {
  std::map<std::uint32_t, std::uint64_t> by_processes{{most_processes_, slack_}};
  for (const Share& share : sites_) {
    std::uint64_t& bytes = by_processes[share.processes];
    bytes = std::min(bytes + share.quota, budget_);
  }
  std::uint64_t left = budget_;
  std::uint64_t limit = 0;
  for (const auto& [processes, bytes] : by_processes) {
    const std::uint64_t held = std::min(bytes, part_of(left, processes));
    left -= held * processes;
    limit += held;
  }
  return limit;
}

std::uint64_t Shares::available(SiteIndex site) const {
  const std::uint32_t processes = sites_[site].processes;
  const std::uint64_t free = surplus(budget_, within_quotas_ + (borrowed_ * most_processes_));
  const std::uint64_t own = std::min(unused_quota(site), part_of(free, processes));
  return own +
         std::min(surplus(slack_, borrowed_), part_of(free - (own * processes), most_processes_));
}

void Shares::note_request(SiteIndex site, std::uint64_t size) {
  Share& grown = sites_[site];
  if (grown.largest_request == 0 || size <= grown.largest_seen) return;
  grown.largest_seen = size;
  const double scale = static_cast<double>(size) / static_cast<double>(grown.largest_request);
  for (SiteIndex better = 0; better <= site; ++better) {
    Share& share = sites_[better];
    const double wanted = std::min(scale * static_cast<double>(share.planned_quota),
                                   static_cast<double>(part_of(budget_, share.processes)));
    borrowed_ -= excess(better);
    within_quotas_ -= share.on_host();
    share.quota = std::max(share.quota, round_down(static_cast<std::uint64_t>(wanted), page_));
    borrowed_ += excess(better);
    within_quotas_ += share.on_host();
  }
}

void Shares::charge(SiteIndex site, std::uint64_t before, std::uint64_t after) {
  Share& share = sites_[site];
  borrowed_ -= excess(site);
  within_quotas_ -= share.on_host();
  share.used += after - before;
  used_ += after - before;
  borrowed_ += excess(site);
  within_quotas_ += share.on_host();
  share.high_water = std::max(share.high_water, share.used);
}

}  // namespace tierwise::place
