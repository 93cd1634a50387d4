#include "kernel-bench/tiers/study.h"

#include "base/error.h"
#include "kernel-bench/host.h"
#include "kernel-bench/tiers/speeds.h"
#include "machine/discover.h"

namespace tierwise::bench {
namespace {

using Nodes = std::vector<machine::MemoryNode>;

// The nodes that have CPUs of their own are the default memory. Each other one may be any kind.
std::vector<plan::Tier> unordered_tiers(const Nodes& nodes) {
  std::vector<plan::Tier> tiers{{.name = std::string(plan::default_memory)}};
  for (const machine::MemoryNode& node : nodes) {
    plan::Tier& tier = cpus_of_node(node.number).empty()
                           ? tiers.emplace_back(plan::Tier{"node " + std::to_string(node.number)})
                           : tiers.front();
    tier.nodes.push_back(node.number);
    tier.capacity += node.capacity;
  }
  if (tiers.front().nodes.empty()) tiers.erase(tiers.begin());  // a cpuset may leave it out
  return tiers;
}

std::vector<std::optional<Speeds>> measure_all(const std::vector<Candidate>& candidates,
                                               bool on_huge_pages, const Settings& settings,
                                               Study& study) {
  const Placing placing{.binds = candidates.size() > 1, .on_huge_pages = on_huge_pages};
  std::vector<std::optional<Speeds>> all;
  for (const Candidate& candidate : candidates) {
    const std::string subject = candidate.tier.name + (on_huge_pages ? ", huge pages" : "");
    std::optional<Speeds>& speeds = all.emplace_back();
    try {
      speeds = measure_speeds(candidate, placing, subject, settings, study);
    } catch (const Error& error) {
      study.omissions.push_back({subject, "", error.what()});
    }
  }
  return all;
}

}  // namespace

void study_tiers(const Settings& settings, Results& results) {
  Study& study = results.studies.emplace_back(Study{std::string(tiers_study), tiers_question});
  const Nodes nodes = machine::discover_nodes();
  std::vector<plan::Tier> tiers;
  bool is_ordered = true;
  try {
    tiers = machine::discover_tiers();
  } catch (const Error&) {
    tiers = unordered_tiers(nodes);
    is_ordered = false;
  }
  std::vector<Candidate> candidates;
  candidates.reserve(tiers.size());
  for (const plan::Tier& tier : tiers) candidates.push_back({tier, cpus_near(tier, nodes)});

  // Huge pages show the memory with the least of the page tables' cost. All tiers need the same.
  const auto base = measure_all(candidates, false, settings, study);
  const auto huge = measure_all(candidates, true, settings, study);
  const bool takes_huge = std::ranges::all_of(huge, &std::optional<Speeds>::has_value);
  for (std::size_t i = 0; i < candidates.size(); ++i)
    candidates[i].speeds = takes_huge ? huge[i] : base[i];

  Ordering ordering = (is_ordered ? confirm_order : settle_order)(std::move(candidates));
  study.notes.push_back(std::string("judged on ") + (takes_huge ? "huge" : "base") +
                        " pages: " + ordering.note);
  results.tiers = std::move(ordering.tiers);
}

}  // namespace tierwise::bench
