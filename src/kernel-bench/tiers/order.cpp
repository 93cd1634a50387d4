#include "kernel-bench/tiers/order.h"

#include <map>
#include <set>

namespace tierwise::bench {
namespace {

constexpr double clear_ratio = 1.25;

// In every run of one, beside every run of the other.
bool clearly_exceeds(const Series& high, const Series& low, double scale = 1) {
  return std::ranges::min(high) * scale > std::ranges::max(low) * clear_ratio;
}

// As in discovery, bandwidth comes first, since HBM is wider than DRAM but no quicker. It is taken
// for each thread, because one node may be compared with those of a whole machine.
bool is_clearly_faster(const Candidate& one, const Candidate& other) {
  if (!one.speeds || !other.speeds) return false;
  const Speeds& ours = *one.speeds;
  const Speeds& theirs = *other.speeds;
  const double scale = static_cast<double>(theirs.threads) / ours.threads;
  if (clearly_exceeds(ours.bandwidth, theirs.bandwidth, scale)) return true;
  const bool is_narrower = mean(ours.bandwidth) * scale * clear_ratio < mean(theirs.bandwidth);
  return !is_narrower && clearly_exceeds(theirs.latency, ours.latency);
}

bool are_alike(const Candidate& one, const Candidate& other) {
  return !is_clearly_faster(one, other) && !is_clearly_faster(other, one);
}

// "Alike" is not transitive, so no standard sort will do. Returns whether any moved.
bool move_faster_ahead(std::vector<Candidate>& candidates) {
  bool moved = false;
  for (std::size_t next = 1; next < candidates.size(); ++next) {
    for (std::size_t i = next; i > 0 && is_clearly_faster(candidates[i], candidates[i - 1]); --i) {
      std::swap(candidates[i], candidates[i - 1]);
      moved = true;
    }
  }
  return moved;
}

plan::Tier with_speeds(const Candidate& candidate) {
  const auto rounded = [](const Series& values) { return std::round(mean(values) * 100) / 100; };
  plan::Tier tier = candidate.tier;
  tier.latency = rounded(candidate.speeds->latency);
  tier.bandwidth = static_cast<std::uint64_t>(mean(candidate.speeds->bandwidth));
  tier.load_cost = rounded(candidate.speeds->load_cost);
  tier.store_cost = rounded(candidate.speeds->store_cost);
  return tier;
}

// Why the measurements do not give the whole order; empty if they do.
std::string find_doubt(const std::vector<Candidate>& candidates) {
  for (const Candidate& candidate : candidates)
    if (!candidate.speeds) return candidate.tier.name + " has no figures to trust";
  const auto alike = std::ranges::adjacent_find(candidates, are_alike);
  if (alike == candidates.end()) return {};
  return alike[0].tier.name + " and " + alike[1].tier.name + " measure alike";
}

// The nodes of a tier work side by side, so their bandwidths add up.
void merge(Candidate& tier, const Candidate& node) {
  tier.tier.nodes.insert(tier.tier.nodes.end(), node.tier.nodes.begin(), node.tier.nodes.end());
  tier.tier.capacity += node.tier.capacity;
  for (double& bandwidth : tier.speeds->bandwidth) bandwidth += mean(node.speeds->bandwidth);
  tier.speeds->threads += node.speeds->threads;
}

}  // namespace

std::vector<unsigned> cpus_near(const plan::Tier& tier,
                                const std::vector<machine::MemoryNode>& nodes) {
  std::set<unsigned> near;
  std::set<unsigned> all;
  for (const machine::MemoryNode& node : nodes) {
    all.insert(node.near_cpus.begin(), node.near_cpus.end());
    if (std::ranges::count(tier.nodes, node.number) != 0)
      near.insert(node.near_cpus.begin(), node.near_cpus.end());
  }
  if (near.empty()) near = all;
  return {near.begin(), near.end()};
}

Ordering confirm_order(std::vector<Candidate> candidates) {
  const bool moved = move_faster_ahead(candidates);
  const std::string doubt = find_doubt(candidates);
  Ordering ordering;
  for (const Candidate& candidate : candidates) {
    plan::Tier& tier =
        ordering.tiers.emplace_back(doubt.empty() ? with_speeds(candidate) : candidate.tier);
    if (doubt.empty() || !moved) continue;
    tier.latency = tier.load_cost = tier.store_cost = std::nullopt;
    tier.bandwidth = std::nullopt;
  }
  if (doubt.empty()) {
    ordering.note = moved ? "the speeds are measured, and overturn the order that the machine gives"
                          : "the speeds are measured";
  } else if (moved) {
    ordering.note = "measurements overturn the machine's order in part, but " + doubt +
                    ", so the rest of it stands, and no speeds are given";
  } else {
    ordering.note = doubt + ", so the order and any speeds are those that the machine publishes";
  }
  return ordering;
}

Ordering settle_order(std::vector<Candidate> candidates) {
  std::vector<Candidate> groups;
  for (Candidate& candidate : candidates) {
    // The default memory takes in no other node: that would hide a tier behind noise.
    const auto twin = std::ranges::find_if(groups, [&](const Candidate& group) {
      return group.tier.name != plan::default_memory && group.speeds && candidate.speeds &&
             are_alike(group, candidate);
    });
    if (twin == groups.end())
      groups.push_back(std::move(candidate));
    else
      merge(*twin, candidate);
  }
  move_faster_ahead(groups);
  const bool has_default = std::ranges::any_of(
      groups, [](const Candidate& group) { return group.tier.name == plan::default_memory; });
  const std::string doubt = has_default ? find_doubt(groups) : "there is no dram to compare with";
  if (!doubt.empty()) {
    return {.note = "the machine does not say which memory is faster, and " + doubt +
                    "; list the tiers in a file yourself"};
  }
  Ordering ordering{.note =
                        "the machine does not say which memory is faster, so the order is "
                        "measured; hbm and cxl just mean faster and slower than dram"};
  std::string kind = "hbm";
  std::map<std::string, int> uses;
  for (const Candidate& group : groups) {
    plan::Tier& tier = ordering.tiers.emplace_back(with_speeds(group));
    if (tier.name == plan::default_memory) {
      kind = "cxl";
      continue;
    }
    const int use = ++uses[kind];
    tier.name = use == 1 ? kind : kind + std::to_string(use);
  }
  return ordering;
}

}  // namespace tierwise::bench
