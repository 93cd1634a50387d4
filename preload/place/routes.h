// What a plan means on this machine: the tiers that need books, and the way that each site's blocks
// take through them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "plan/tiers.h"
#include "preload/place/shares.h"

namespace tierwise::place {

// Counts the tiers that have books from 0, the fastest first.
using TierIndex = std::uint32_t;

enum class Direction : std::uint8_t { promotes, stays, demotes };

struct Destination {
  plan::Tier tier;
  Direction direction = Direction::promotes;  // as seen from the default memory
  std::uint64_t budget = 0;
  std::uint64_t planned = 0;
  std::vector<Quota> quotas;  // by chosen site
};

// Neighbouring tiers, each of which takes what the one before has no room for. What is left over
// stays where the kernel puts it.
struct Way {
  TierIndex first = 0;
  TierIndex end = 0;

  [[nodiscard]] bool empty() const { return first == end; }
  [[nodiscard]] bool has(TierIndex tier) const { return first <= tier && tier < end; }
  bool operator==(const Way&) const = default;
};

struct Route {
  Way way;
  std::vector<plan::Part> parts;
  Way rest;
  bool is_cold = false;  // its tier is `slow`, so it asks for nothing
  bool packs = true;     // its small blocks are worth redirecting
};

struct Routing {
  std::vector<Destination> destinations;  // none if there is nothing to do
  std::vector<Route> routes;              // by chosen site
  std::vector<plan::Site> sites;          // the chosen ones first, the most deserving first
  SiteIndex unseen = UINT32_MAX;          // the chosen site for all other heap stacks, if any
  std::uint32_t processes = 1;            // that are expected on this host
};

// `own_node` is where the process runs, and `processes` how many the job is known to have on this
// host. Throws Error for a tier that is unknown or needs a budget.
Routing find_routes(plan::Plan plan, const std::string& plan_path,
                    std::span<const plan::Tier> tiers, std::uint32_t own_node,
                    std::uint32_t processes = 1);

}  // namespace tierwise::place
