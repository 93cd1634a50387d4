// The ledgers of all tiers. A block is cut into its site's parts and their rest, and each piece
// goes down its way until a tier has room. So does whatever is pushed out of a tier later.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "preload/place/ledger.h"
#include "preload/place/routes.h"

namespace tierwise::place {

// Smaller blocks are placed whole: their parts would cost a system call for every few pages.
inline constexpr std::uint64_t smallest_divided_block = 64 * KiB;

// In bytes of one block.
struct Outcome {
  std::uint64_t placed = 0;   // in the tier that its site names
  std::uint64_t unfit = 0;    // meant for that tier, and left out
  std::uint64_t demoted = 0;  // not `placed`, but in a tier slower than the default memory
};

class Ledgers {
 public:
  // A block whose allocator is moving or resizing it.
  struct Moving {
    Block block;
    SiteIndex site = 0;
    std::vector<std::vector<Range>> held;  // its pages in each tier
    bool has_own_mapping = false;          // so the pages that it leaves are unmapped
  };

  // `pages` has an entry for each destination.
  Ledgers(const Routing& routing, std::span<const std::unique_ptr<Pages>> pages,
          AddressFilter& filter, std::uint64_t return_rate);

  // Shares each tier's budget with the other processes that have the same plan.
  void join_host(const std::string& book, std::uint64_t plan_identity, const Routing& routing,
                 Lease::Complain complain);
  // After any change. It moves no page.
  void settle_leases() {
    for (Ledger& ledger : ledgers_) ledger.settle_lease();
  }
  void restart_in_child();
  void set_onlooker(void (*onlooker)(SiteIndex)) {
    for (Ledger& ledger : ledgers_) ledger.set_onlooker(onlooker);
  }

  Outcome place(SiteIndex site, Block block);

  // What the site can have of `bytes` in a tier just now, beside the host's other processes.
  std::uint64_t room_in(TierIndex tier, SiteIndex site, std::uint64_t bytes) {
    return ledgers_[tier].lease_room_for(site, bytes);
  }
  [[nodiscard]] bool marks_any_of(Range pages) const;

  // For the allocators that serve a site's own tier. These know no parts and no other tier.
  [[nodiscard]] bool has_room_for(SiteIndex site) const;
  // Returns how many of the block's first bytes are in the tier.
  std::uint64_t place_in_own_tier(SiteIndex site, Block block);
  // The same for a block whose allocator has marked all of it.
  std::uint64_t place_marked(SiteIndex site, Block block);

  // Before the allocator's free. If that may have unmapped the block, sweep() it afterwards.
  std::optional<Block> release(std::uintptr_t address);
  void sweep(Block block);
  // For an object that ended unseen, and whose addresses other sites may have by now.
  void release_in(Range bytes, SiteIndex site);

  // Around the allocator's realloc, which may carry a mark to new addresses and over its growth.
  std::optional<Moving> begin_resize(std::uintptr_t address, bool has_own_mapping);
  Outcome end_resize(const Moving& old, std::optional<SiteIndex> site, Block block);

  // For pages that are being unmapped or replaced. Blocks keep what lies outside them.
  void forget_range(Range pages);
  // Like begin_resize, for the program's own mremap of any part of a mapping.
  std::optional<Moving> begin_remap(Range pages);

  std::optional<SiteIndex> join_mapping_beside(Range pages);

  [[nodiscard]] const Ledger& of(TierIndex tier) const { return ledgers_[tier]; }
  [[nodiscard]] const Route& route(SiteIndex site) const { return routes_[site]; }

 private:
  void prepare_for(Block block);
  void place_parts(SiteIndex site, Block block, Outcome& outcome);
  std::uint64_t send(Way way, SiteIndex site, Block block, Piece piece, Outcome& outcome);
  std::uintptr_t put(TierIndex tier, SiteIndex site, Block block, Piece piece);
  [[nodiscard]] bool is_in_faster_tier(TierIndex tier, std::uintptr_t address) const;
  void take_from_others(TierIndex tier, Range pages);
  void pass_down_pushed_out();

  std::deque<Ledger> ledgers_;
  std::vector<Direction> directions_;
  std::vector<Route> routes_;
  std::uint64_t page_ = page_size();
  Intervals recalled_;  // freed pages that a block took back from a slower tier
  Allowance returns_;   // for sending those down again
};

}  // namespace tierwise::place
