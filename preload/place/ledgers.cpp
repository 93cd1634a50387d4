#include "preload/place/ledgers.h"

#include <algorithm>

namespace tierwise::place {
namespace {

constexpr std::uint64_t return_burst = 64 * MiB;

}  // namespace

Ledgers::Ledgers(const Routing& routing, std::span<const std::unique_ptr<Pages>> pages,
                 AddressFilter& filter, std::uint64_t return_rate)
    : routes_(routing.routes), returns_(return_burst, return_rate) {
  const auto marking = static_cast<std::size_t>(std::ranges::count_if(pages, &Pages::marks));
  for (const Destination& destination : routing.destinations) {
    Pages& own = *pages[ledgers_.size()];
    ledgers_.emplace_back(
        own, Shares(destination.quotas, destination.budget, destination.planned, page_), filter,
        return_rate, own.marks() ? max_ranges / marking : SIZE_MAX);
    directions_.push_back(destination.direction);
  }
}

void Ledgers::join_host(const std::string& book, std::uint64_t plan_identity,
                        const Routing& routing, Lease::Complain complain) {
  for (TierIndex index = 0; index < ledgers_.size(); ++index) {
    const Destination& destination = routing.destinations[index];
    const Shares& shares = ledgers_[index].shares();
    if (destination.budget >= unlimited || shares.limit() == 0) continue;
    const Lease::Terms terms{
        .name = plan_identity ^ std::hash<std::string>{}(destination.tier.name),
        .budget = destination.budget,
        .share = shares.limit(),
        .sharers = shares.most_processes(),
        .expected = routing.processes};
    ledgers_[index].hold_under(std::make_unique<Lease>(book, terms, complain));
  }
}

void Ledgers::restart_in_child() {
  for (Ledger& ledger : ledgers_) ledger.restart_in_child();
}

void Ledgers::prepare_for(Block block) {
  for (Ledger& ledger : ledgers_) {
    ledger.forget_blocks_in(block.bytes());
    ledger.answer_pleas();
  }
}

Outcome Ledgers::place(SiteIndex site, Block block) {
  prepare_for(block);
  const Route& route = routes_[site];
  Outcome outcome;
  if (route.parts.empty() || block.indivisible || block.size < smallest_divided_block) {
    outcome.placed = send(route.way, site, block, {block.bytes()}, outcome);
    outcome.unfit = block.size - outcome.placed;
  } else {
    place_parts(site, block, outcome);
  }
  pass_down_pushed_out();
  if (outcome.placed != 0 && directions_[route.way.first] == Direction::demotes) {
    outcome.demoted -= outcome.placed;
  }
  if (route.is_cold) outcome.placed = outcome.unfit = 0;
  return outcome;
}

// Cuts fall on the nearest page boundary, so that no page is in two pieces.
void Ledgers::place_parts(SiteIndex site, Block block, Outcome& outcome) {
  const Route& route = routes_[site];
  const Range whole = block.bytes();
  const auto cut_at = [&](double fraction) {
    if (fraction == 0 || fraction == 1) return fraction == 0 ? whole.begin : whole.end;
    const auto offset = static_cast<std::uint64_t>(fraction * static_cast<double>(block.size));
    return std::clamp(round_down(whole.begin + offset + (page_ / 2), page_), whole.begin,
                      whole.end);
  };
  Intervals parts;
  std::uint32_t order = 0;
  for (const auto& [begin, end] : route.parts) {
    const Range bytes{cut_at(begin), cut_at(end)};
    const std::uint64_t placed = send(route.way, site, block, {bytes, order++}, outcome);
    outcome.placed += placed;
    outcome.unfit += bytes.size() - placed;
    if (!route.rest.empty()) parts.add(bytes);
  }
  parts.walk(whole, [&](Range bytes, bool is_part) {
    if (!is_part) send(route.rest, site, block, {bytes, order}, outcome);
  });
}

// Returns how many bytes the way's first tier took.
std::uint64_t Ledgers::send(Way way, SiteIndex site, Block block, Piece piece, Outcome& outcome) {
  std::uint64_t in_first = 0;
  for (TierIndex tier = way.first; tier < way.end && !piece.bytes.empty(); ++tier) {
    const std::uint64_t taken = put(tier, site, block, piece) - piece.bytes.begin;
    if (tier == way.first) in_first = taken;
    if (directions_[tier] == Direction::demotes) outcome.demoted += taken;
    piece.bytes.begin += taken;
  }
  return in_first;
}

// Returns the end of the bytes that need no other tier.
std::uintptr_t Ledgers::put(TierIndex tier, SiteIndex site, Block block, Piece piece) {
  Ledger& ledger = ledgers_[tier];
  if (ledgers_.size() == 1) return ledger.place(site, block, piece);

  const Range wanted = piece.bytes;
  if (tier != 0 && ledger.tier().marks()) {
    // A page that two blocks share goes with the one in the faster tier.
    if (wanted.begin % page_ != 0 && is_in_faster_tier(tier, wanted.begin)) {
      piece.bytes.begin = round_up(wanted.begin, page_);
    }
    if (wanted.end % page_ != 0 && is_in_faster_tier(tier, wanted.end)) {
      piece.bytes.end = round_down(wanted.end, page_);
    }
    const std::uint64_t returning = recalled_.bytes_in(piece.bytes);
    if (piece.bytes.empty() || (returning != 0 && !returns_.spend(returning))) return wanted.begin;
    recalled_.remove(piece.bytes);
  }
  const std::uintptr_t end = ledger.place(site, block, piece);
  take_from_others(tier, {round_up(piece.bytes.begin, page_), round_down(end, page_)});
  if (end == piece.bytes.begin) return wanted.begin;
  return end == piece.bytes.end ? wanted.end : end;
}

bool Ledgers::is_in_faster_tier(TierIndex tier, std::uintptr_t address) const {
  return std::any_of(ledgers_.begin(), ledgers_.begin() + tier, [&](const Ledger& faster) {
    return faster.tier().bound().bytes_in({address, address + 1}) != 0;
  });
}

// For freed pages of other tiers that a block now lies on. One that is to stay in the default
// memory may as well keep those of a faster tier.
void Ledgers::take_from_others(TierIndex tier, Range pages) {
  for (TierIndex other = 0; other < ledgers_.size(); ++other) {
    Tier& loser = ledgers_[other].tier();
    if (other == tier || (other < tier && directions_[tier] == Direction::stays)) continue;
    loser.stale().walk(pages, [&](Range piece, bool is_stale) {
      if (!is_stale) return;
      // Nothing moves if the allocator has unmapped the pages meanwhile.
      const bool moved = loser.evict(piece) || directions_[tier] != Direction::stays;
      if (!moved || other < tier) return;
      if (recalled_.count() >= max_ranges) recalled_ = {};
      recalled_.add(piece);
    });
  }
}

void Ledgers::pass_down_pushed_out() {
  for (TierIndex tier = 0; tier < ledgers_.size(); ++tier) {
    for (const Ledger::Placed& lost : ledgers_[tier].take_pushed_out()) {
      const Route& route = routes_[lost.site];
      const bool is_rest = !route.parts.empty() && lost.piece.order == route.parts.size();
      Outcome uncounted;
      send({tier + 1, (is_rest ? route.rest : route.way).end}, lost.site, lost.block, lost.piece,
           uncounted);
    }
  }
}

bool Ledgers::marks_any_of(Range pages) const {
  return std::ranges::any_of(ledgers_, [&](const Ledger& ledger) {
    return ledger.tier().marks() && ledger.tier().bound().bytes_in(pages) != 0;
  });
}

bool Ledgers::has_room_for(SiteIndex site) const {
  const Way way = routes_[site].way;
  return !way.empty() && ledgers_[way.first].has_room_for(site);
}

std::uint64_t Ledgers::place_in_own_tier(SiteIndex site, Block block) {
  prepare_for(block);
  const std::uintptr_t end = put(routes_[site].way.first, site, block, {block.bytes()});
  pass_down_pushed_out();
  return end - block.address;
}

std::uint64_t Ledgers::place_marked(SiteIndex site, Block block) {
  const std::uint64_t placed = place_in_own_tier(site, block);
  if (placed < block.size) {
    ledgers_[routes_[site].way.first].tier().unmark_unbound(pages_of(block.bytes()),
                                                            /*only_if_marked=*/false);
  }
  return placed;
}

std::optional<Block> Ledgers::release(std::uintptr_t address) {
  std::optional<Block> released;
  for (Ledger& ledger : ledgers_) {
    if (const auto placed = ledger.release(address)) released = placed->block;
  }
  return released;
}

void Ledgers::release_in(Range bytes, SiteIndex site) {
  for (Ledger& ledger : ledgers_) ledger.release_in(bytes, site);
}

void Ledgers::sweep(Block block) {
  for (Ledger& ledger : ledgers_) ledger.tier().sweep(pages_of(block.bytes()));
}

std::optional<Ledgers::Moving> Ledgers::begin_resize(std::uintptr_t address, bool has_own_mapping) {
  std::optional<Moving> old;
  for (Ledger& ledger : ledgers_) {
    if (const auto placed = ledger.release(address)) old = {placed->block, placed->site};
  }
  if (!old) return old;
  const Range pages = pages_of(old->block.bytes());
  std::vector<Tier*> holders;
  for (Ledger& ledger : ledgers_) {
    std::vector<Range>& held = old->held.emplace_back();
    ledger.tier().bound().walk(pages, [&](Range piece, bool is_bound) {
      if (is_bound && ledger.tier().marks()) held.push_back(piece);
    });
    if (!held.empty()) holders.push_back(&ledger.tier());
  }
  // mremap refuses a split mapping, and a block that grows in small steps would be copied at each.
  // One mark must not replace another, though.
  if (holders.size() == 1 && has_own_mapping) holders[0]->mark_unbound(pages);
  old->has_own_mapping = has_own_mapping;
  return old;
}

Outcome Ledgers::end_resize(const Moving& old, std::optional<SiteIndex> site, Block block) {
  const Range before = pages_of(old.block.bytes());
  const Range pages = pages_of(block.bytes());
  const bool moved = block.address != old.block.address;
  for (TierIndex index = 0; index < ledgers_.size(); ++index) {
    if (old.held[index].empty()) continue;
    Tier& tier = ledgers_[index].tier();
    // Another thread may have mapped something else there by now, so these are never touched.
    if (old.has_own_mapping) tier.forget_stale({moved ? before.begin : pages.end, before.end});
    if (moved) {
      tier.sweep(before);
      const std::uintptr_t shift = pages.begin - before.begin;
      for (const Range held : old.held[index]) {
        tier.adopt({held.begin + shift, std::min(held.end + shift, pages.end)});
      }
    }
    tier.unmark_unbound(pages, /*only_if_marked=*/true);
  }
  const Outcome outcome = site ? place(*site, block) : Outcome{};
  for (TierIndex index = 0; index < ledgers_.size(); ++index) {
    if (old.held[index].empty()) continue;
    // Parts move as their block grows, and the next realloc must find no mark but theirs.
    ledgers_[index].tier().evict_stale(pages);
    ledgers_[index].keep_limit();
  }
  return outcome;
}

void Ledgers::forget_range(Range pages) {
  for (Ledger& ledger : ledgers_) ledger.forget_range(pages);
  recalled_.remove(pages);
}

std::optional<SiteIndex> Ledgers::join_mapping_beside(Range pages) {
  for (Ledger& ledger : ledgers_) {
    if (const std::optional<SiteIndex> site = ledger.join_mapping_beside(pages)) return site;
  }
  return std::nullopt;
}

std::optional<Ledgers::Moving> Ledgers::begin_remap(Range pages) {
  std::optional<Moving> old;
  for (TierIndex index = 0; index < ledgers_.size(); ++index) {
    const std::optional<SiteIndex> site = ledgers_[index].begin_remap(pages);
    if (!site) continue;
    if (!old) old = {{pages.begin, pages.size(), /*indivisible=*/true}, *site};
    old->held.resize(ledgers_.size());
    old->held[index] = {pages};
  }
  return old;
}

}  // namespace tierwise::place
