// One process's part of a tier's budget, which binds at each moment. Sites of different phases
// share bytes, so their quotas may add up to more. Beyond its quota a site borrows from the slack:
// what the plan never uses.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/size.h"

namespace tierwise::place {

// Counts the chosen sites from 0, the most deserving first.
using SiteIndex = std::uint32_t;

constexpr std::uint64_t surplus(std::uint64_t one, std::uint64_t other) {
  return one > other ? one - other : 0;
}

inline constexpr std::uint64_t unlimited = std::uint64_t{1} << 60;

struct Quota {
  std::uint64_t bytes = 0;
  std::uint32_t processes = 1;        // each byte here stands for one in each of them
  std::uint64_t largest_request = 0;  // in the trace; 0 if unknown
};

class Shares {
 public:
  // `budget` and `planned` are the host's, as in plan::Budget.
  Shares(std::span<const Quota> quotas, std::uint64_t budget, std::uint64_t planned,
         std::uint64_t page);

  // The most that this process can hold.
  [[nodiscard]] std::uint64_t limit() const { return limit_; }
  // A request larger than any that was traced shows a larger input. The quotas of its site and of
  // the better ones then grow in proportion, at the cost of later ranks.
  void note_request(SiteIndex site, std::uint64_t size);

  [[nodiscard]] std::uint32_t most_processes() const { return most_processes_; }
  [[nodiscard]] std::uint64_t used() const { return used_; }
  [[nodiscard]] std::uint64_t used(SiteIndex site) const { return sites_[site].used; }
  [[nodiscard]] std::uint64_t most_for(SiteIndex site) const { return sites_[site].quota + slack_; }
  [[nodiscard]] std::uint64_t high_water(SiteIndex site) const { return sites_[site].high_water; }
  [[nodiscard]] std::uint64_t excess(SiteIndex site) const {
    return surplus(sites_[site].used, sites_[site].quota);
  }
  [[nodiscard]] std::uint64_t unused_quota(SiteIndex site) const {
    return surplus(sites_[site].quota, sites_[site].used);
  }
  // What the site can have without pushing anything out.
  [[nodiscard]] std::uint64_t available(SiteIndex site) const;

  // One of the site's blocks now holds `after` bytes instead of `before`.
  void charge(SiteIndex site, std::uint64_t before, std::uint64_t after);

 private:
  struct Share {
    std::uint64_t quota = 0;
    std::uint32_t processes = 1;
    std::uint64_t largest_request = 0;
    std::uint64_t planned_quota = quota;
    std::uint64_t used = 0;
    std::uint64_t high_water = 0;
    std::uint64_t largest_seen = largest_request;

    [[nodiscard]] std::uint64_t on_host() const { return std::min(used, quota) * processes; }
  };

  [[nodiscard]] std::uint64_t part_of(std::uint64_t bytes, std::uint32_t processes) const {
    return round_down(bytes / processes, page_);
  }
  [[nodiscard]] std::uint64_t find_limit() const;

  std::vector<Share> sites_;
  std::uint64_t budget_;
  std::uint64_t page_;
  std::uint32_t most_processes_ = 1;  // any of which may borrow
  std::uint64_t slack_ = 0;
  std::uint64_t limit_ = 0;
  std::uint64_t within_quotas_ = 0;  // on the host
  std::uint64_t borrowed_ = 0;
  std::uint64_t used_ = 0;
};

}  // namespace tierwise::place
