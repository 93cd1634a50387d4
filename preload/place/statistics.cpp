#include "preload/place/statistics.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "preload/warn.h"

namespace tierwise::place {

Statistics::Statistics(const Routing& routing, const Ledgers& ledgers)
    : ledgers_(ledgers), census_(routing, ledgers), sites_(routing.routes.size()) {
  for (SiteIndex site = 0; site < sites_.size(); ++site) {
    is_planned_.push_back(site != routing.unseen && !routing.routes[site].is_cold);
  }
  if (files_.empty()) return;
  for (TierIndex index = 0; const Destination& destination : routing.destinations) {
    const plan::Tier& tier = destination.tier;
    std::string& heading = tier_headings_.emplace_back(
        field("tier", tier.name) + ", " + field("backend", plan::backend_name(tier.backend)));
    const std::uint64_t limit = ledgers.of(index++).shares().limit();
    if (destination.budget < unlimited) heading += ", " + field("budget_bytes", limit);
  }
  for (SiteIndex index = 0; index < sites_.size(); ++index) {
    const plan::Site& site = routing.sites[index];
    site_headings_.push_back(field("name", site.name) + ", " + field("rank", site.rank) + ", " +
                             field("tier", site.tier) + ", " +
                             field("backend", plan::backend_name(census_.backend_of(index))));
  }
  write(/*complete=*/false);
}

void Statistics::count(SiteIndex site, std::uint64_t size, const Outcome& outcome) {
  add(site, {1, size, outcome.placed != 0 ? 1U : 0U, outcome.placed, outcome.unfit != 0 ? 1U : 0U,
             outcome.unfit, outcome.demoted});
}

void Statistics::add(SiteIndex site, const Counts& more) {
  if (is_planned_[site] && !*has_matched_) *has_matched_ = true;
  for (Counts* const counts : {&sites_[site], &total_}) {
    counts->allocations += more.allocations;
    counts->requested_bytes += more.requested_bytes;
    counts->placed_blocks += more.placed_blocks;
    counts->placed_bytes += more.placed_bytes;
    counts->unfit_blocks += more.unfit_blocks;
    counts->unfit_bytes += more.unfit_bytes;
    counts->demoted_bytes += more.demoted_bytes;
  }
  // So that a process that is killed, or leaves through exec, leaves figures too.
  if (total_.handled_bytes() > 2 * handled_when_written_) write(/*complete=*/false);
}

void Statistics::before_block_ends(SiteIndex site) {
  if (!census_.is_due(site)) return;
  census_.take();
  write(/*complete=*/false);
}

// Its workers may do all of a job's allocating.
void Statistics::before_fork() {
  if (has_matched_ != &own_match_ || own_match_) return;
  const long shared = syscall(SYS_mmap, nullptr, sizeof own_match_, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0L);
  if (shared != -1) has_matched_ = reinterpret_cast<std::atomic<bool>*>(shared);
}

void Statistics::restart_in_child() {
  std::ranges::fill(sites_, Counts{});
  total_ = {};
  missed_mappings_ = handled_when_written_ = 0;
  writer_ = getpid();
  census_.restart();
  files_.restart_in_child();
}

bool Statistics::are_written() const { return !files_.empty() && writer_ == getpid(); }

void Statistics::finish() {
  if (!are_written()) return;
  census_.take();
  write(/*complete=*/true);
}

void Statistics::warn_if_nothing_matched(const char* plan_path) const {
  if (*has_matched_ || first_process_ != getpid() || std::ranges::count(is_planned_, true) == 0)
    return;
  preload::warn(
      "no site of %s matched in this run, so none was placed; trace a run like this one, and make "
      "the plan again",
      plan_path);
}

void Statistics::write(bool complete) {
  handled_when_written_ = total_.handled_bytes();
  if (!files_.empty()) files_.write(format(), complete);
}

std::string Statistics::format(const Counts& counts, std::uint64_t high_water) {
  const std::uint64_t mean =
      counts.requested_bytes / std::max<std::uint64_t>(counts.allocations, 1);
  return field("allocations", counts.allocations) + ", " + field("mean_size", mean) + ", " +
         field("high_water_bytes", high_water) + ", " +
         field("placed_blocks", counts.placed_blocks) + ", " +
         field("placed_bytes", counts.placed_bytes) + ", " +
         field("unfit_blocks", counts.unfit_blocks) + ", " +
         field("unfit_bytes", counts.unfit_bytes) + ", " +
         field("demoted_bytes", counts.demoted_bytes);
}

std::string Statistics::format() const {
  std::string text = tier_headings_[0] + ", ";
  text += format(total_, ledgers_.of(0).tier().high_water()) + ", ";
  text += field("missed_mappings", missed_mappings_) + ", ";
  text += field("evicted_bytes", ledgers_.of(0).tier().evicted_bytes()) + ",\n \"tiers\": [";
  for (TierIndex index = 0; index < tier_headings_.size(); ++index) {
    const Tier& tier = ledgers_.of(index).tier();
    text += index == 0 ? "\n  {" : ",\n  {";
    text += tier_headings_[index] + ", " + field("high_water_bytes", tier.high_water()) + ", " +
            field("evicted_bytes", tier.evicted_bytes()) + '}';
  }
  text += "],\n \"sites\": [";
  for (SiteIndex site = 0; site < sites_.size(); ++site) {
    const Way way = ledgers_.route(site).way;
    const std::uint64_t high_water =
        way.empty() ? 0 : ledgers_.of(way.first).shares().high_water(site);
    text += site == 0 ? "\n  {" : ",\n  {";
    text += site_headings_[site] + ", " + format(sites_[site], high_water) + ", ";
    text += field("present_bytes", census_.of(site).present) + ", " +
            field("resident_bytes", census_.of(site).resident) + '}';
  }
  return text + ']';
}

}  // namespace tierwise::place
