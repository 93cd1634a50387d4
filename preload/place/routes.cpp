#include "preload/place/routes.h"

#include <algorithm>
#include <optional>

#include "plan/toml_file.h"

namespace tierwise::place {
namespace {

std::size_t find_default_memory(std::span<const plan::Tier> tiers, std::uint32_t own_node) {
  const auto named = std::ranges::find(tiers, plan::default_memory, &plan::Tier::name);
  if (named != tiers.end()) return named - tiers.begin();
  for (std::size_t index = tiers.size(); index-- > 0;) {
    if (std::ranges::count(tiers[index].nodes, own_node) != 0) return index;
  }
  return tiers.size() - 1;
}

// Positions count all of the machine's tiers, with books or without.
class Router {
 public:
  Router(const plan::Plan& plan, const std::string& plan_path, std::span<const plan::Tier> tiers,
         std::uint32_t own_node)
      : tiers_(tiers), home_(find_default_memory(tiers, own_node)), budgets_(tiers.size()) {
    for (const plan::Budget& budget : plan.budgets) {
      const std::size_t at = position_of(budget.tier);
      if (at == tiers.size() || (budget.tier == plan::slow && at <= home_)) continue;
      if (!budgets_[at] || budgets_[at]->bytes < budget.bytes) budgets_[at] = budget;
    }
    bool names_slowest = false;
    for (const auto& [name, line] : plan.tier_lines) {
      if (name == plan::fast || name == plan::slow) continue;
      check(name, plan_path, line);
      names_slowest |= position_of(name) == tiers.size() - 1;
    }
    choose_destinations(names_slowest);
  }

  [[nodiscard]] Route route_of(const plan::Site& site, bool is_unseen) const {
    Route route{.way = way_to(site.tier), .is_cold = site.tier == plan::slow};
    if (!site.parts.empty()) {
      route.parts = site.parts;
      route.rest = way_to(site.rest);
    }
    if (route.way.empty() || route.is_cold) {
      route.packs = false;
    } else if (const Direction direction = destinations[route.way.first].direction;
               direction != Direction::promotes) {
      route.packs = direction == Direction::stays ? site.quota != 0 : !is_unseen;
    }
    return route;
  }

  std::vector<Destination> destinations;

 private:
  [[nodiscard]] std::size_t position_of(const std::string& name) const {
    if (name == plan::fast) return 0;
    if (name == plan::slow) return tiers_.size() - 1;
    return std::ranges::find(tiers_, name, &plan::Tier::name) - tiers_.begin();
  }

  // A lone tier, and one with another back end, is better than what the program gets unasked.
  [[nodiscard]] Direction direction_of(std::size_t at) const {
    if (at > home_) return Direction::demotes;
    const bool is_special =
        at == 0 && (tiers_.size() == 1 || tiers_[0].backend != plan::Backend::nodes);
    return at < home_ || is_special ? Direction::promotes : Direction::stays;
  }

  void check(const std::string& name, const std::string& plan_path, std::size_t line) const {
    const std::size_t at = position_of(name);
    if (at == tiers_.size()) {
      throw plan::error_at(
          plan_path, line, "the plan uses the tier '" + name + "', which this machine lacks",
          "call it fast or slow in the plan, or set TIERWISE_TIERS to a file that has it");
    }
    const bool is_slowest = at != 0 && at == tiers_.size() - 1;
    if (!budgets_[at] && !is_slowest && direction_of(at) != Direction::stays) {
      throw plan::error_at(plan_path, line, "the tier '" + name + "' has no budget",
                           "add it under [budget]");
    }
  }

  void choose_destinations(bool names_slowest) {
    const std::size_t slowest = tiers_.size() - 1;
    bounds_home_ = direction_of(home_) == Direction::stays && budgets_[home_] && slowest > home_;
    if (slowest > home_ && !budgets_[slowest] && (bounds_home_ || names_slowest)) {
      budgets_[slowest] = {.bytes = unlimited};
    }
    // The default memory needs books only where pages can leave it, and have to come back.
    const bool demotes = std::ranges::any_of(std::span(budgets_).subspan(home_ + 1),
                                             [](const auto& budget) { return budget.has_value(); });
    if (direction_of(home_) == Direction::stays) {
      budgets_[home_] = demotes ? budgets_[home_].value_or(plan::Budget{.bytes = unlimited})
                                : std::optional<plan::Budget>();
    }
    if (direction_of(0) == Direction::promotes && !budgets_[0]) budgets_[0] = plan::Budget{};
    for (std::size_t at = 0; at < tiers_.size(); ++at) {
      books_before_.push_back(static_cast<TierIndex>(destinations.size()));
      if (const std::optional<plan::Budget>& budget = budgets_[at]) {
        destinations.push_back({tiers_[at], direction_of(at), budget->bytes, budget->planned});
      }
    }
    books_before_.push_back(static_cast<TierIndex>(destinations.size()));
  }

  // What is `slow` stays in the default memory for as long as the budget of that lets it.
  [[nodiscard]] Way way_to(const std::string& name) const {
    if (name == plan::slow && !bounds_home_) return {};
    const std::size_t at = name == plan::slow ? home_ : position_of(name);
    if (!budgets_[at]) return {};
    const bool ends_at_home = at <= home_ && !bounds_home_;
    return {books_before_[at], books_before_[ends_at_home ? home_ + 1 : tiers_.size()]};
  }

  std::span<const plan::Tier> tiers_;
  std::size_t home_;  // the default memory
  bool bounds_home_ = false;
  std::vector<std::optional<plan::Budget>> budgets_;
  std::vector<TierIndex> books_before_;
};

// A quota is for the parts, so the rest's follows from their size.
std::uint64_t quota_of_rest(const plan::Site& site) {
  double fraction = 0;
  for (const auto& [begin, end] : site.parts) fraction += end - begin;
  const double bytes = static_cast<double>(site.quota) * (1 - fraction) / fraction;
  return static_cast<std::uint64_t>(std::clamp(bytes, 0.0, static_cast<double>(unlimited)));
}

void add_quotas(const plan::Site& site, const Route& route, std::span<Destination> destinations) {
  for (Destination& destination : destinations)
    destination.quotas.push_back({0, site.processes, site.max_size});
  if (!route.way.empty() && !route.is_cold) {
    destinations[route.way.first].quotas.back().bytes = std::min(site.quota, unlimited);
  }
  if (!route.rest.empty() && site.rest != plan::slow) {
    destinations[route.rest.first].quotas.back().bytes += quota_of_rest(site);
  }
}

// A planned peak that all the quotas fit in says that no sites share bytes.
void drop_idle_peak(Destination& destination) {
  std::uint64_t left = destination.planned;
  for (const Quota& quota : destination.quotas) {
    if (quota.bytes > left / quota.processes) return;
    left -= quota.bytes * quota.processes;
  }
  destination.planned = 0;
}

// Processes beyond the traced ones are taken to have the sites that at least half of those had.
// Returns how many there are.
std::uint32_t make_room_for(std::uint32_t processes, plan::Plan& plan) {
  for (const plan::Site& site : plan.sites)
    plan.processes = std::max(plan.processes, site.processes);
  if (processes <= plan.processes) return 0;
  const std::uint32_t extra = processes - plan.processes;
  double growth = 1;
  for (plan::Site& site : plan.sites) {
    if (site.processes < plan.processes - site.processes) continue;
    growth = std::max(growth, 1 + (static_cast<double>(extra) / site.processes));
    site.processes += extra;
  }
  for (plan::Budget& budget : plan.budgets) {
    if (budget.planned == 0) continue;
    budget.planned =
        1 + static_cast<std::uint64_t>(std::min(static_cast<double>(budget.planned) * growth,
                                                static_cast<double>(unlimited)));
  }
  plan.processes = processes;
  return extra;
}

}  // namespace

Routing find_routes(plan::Plan plan, const std::string& plan_path,
                    std::span<const plan::Tier> tiers, std::uint32_t own_node,
                    std::uint32_t processes) {
  const std::uint32_t extra = make_room_for(processes, plan);
  Router router(plan, plan_path, tiers, own_node);
  // With no frames, it matches every stack that nothing else does.
  const plan::Site unseen{.name = "unseen sites", .tier = plan.unseen, .processes = 1 + extra};
  std::vector<std::pair<const plan::Site*, Route>> routed;
  routed.reserve(plan.sites.size() + 1);
  for (const plan::Site& site : plan.sites)
    routed.emplace_back(&site, router.route_of(site, false));
  if (Route route = router.route_of(unseen, true); !route.way.empty()) {
    routed.emplace_back(&unseen, std::move(route));
  }
  const auto is_left_alone = [](const Route& route) {
    return route.way.empty() && route.rest.empty();
  };
  std::ranges::sort(routed, {}, [&](const auto& entry) {
    const auto& [site, route] = entry;
    return std::tuple(is_left_alone(route), route.is_cold, site->rank == 0, site->rank,
                      site == &unseen, site);
  });

  Routing routing{.destinations = std::move(router.destinations), .processes = plan.processes};
  for (auto& [site, route] : routed) {
    if (site == &unseen) routing.unseen = static_cast<SiteIndex>(routing.sites.size());
    routing.sites.push_back(*site);
    if (is_left_alone(route)) continue;
    add_quotas(*site, route, routing.destinations);
    routing.routes.push_back(std::move(route));
  }
  std::ranges::for_each(routing.destinations, drop_idle_peak);
  return routing;
}

}  // namespace tierwise::place
