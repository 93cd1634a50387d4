// The pieces of blocks that are in one tier, and what each costs its site. A piece that fits only
// partly gets its first pages. A page that two blocks share is charged to the lower one.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "preload/place/address_filter.h"
#include "preload/place/lease.h"
#include "preload/place/shares.h"
#include "preload/place/tier.h"

namespace tierwise::place {

struct Block {
  std::uintptr_t address = 0;
  std::uint64_t size = 0;
  bool indivisible = false;  // placed whole or not at all
  bool filtered = true;      // free() may be called on its address
  bool untouched = false;    // it has no pages yet
  bool stays = false;        // it is never pushed out

  [[nodiscard]] Range bytes() const { return {address, address + size}; }
};

// All of a block, or a range of it that is cut at page boundaries.
struct Piece {
  Range bytes;
  std::uint32_t order = 0;  // among the block's pieces, the most deserving first
};

// Outward, so that a block with a mapping of its own does not split it.
inline Range pages_of(Range bytes) {
  return {round_down(bytes.begin, page_size()), round_up(bytes.end, page_size())};
}

class Ledger {
 public:
  struct Placed {
    Block block;
    SiteIndex site = 0;
    Piece piece;
    Range pages;
    std::uint64_t charge = 0;
  };

  // `filter` learns the address of every placed block that is `filtered`.
  Ledger(Pages& pages, Shares shares, AddressFilter& filter, std::uint64_t return_rate,
         std::size_t most_ranges);

  // From now on it holds no more than the host's other processes leave.
  void hold_under(std::unique_ptr<Lease> lease) { lease_ = std::move(lease); }
  void settle_lease() {
    if (lease_) lease_->settle(tier_.bound().bytes());
  }
  // Makes room for a process that has fallen short of its share. This may push pieces out.
  void answer_pleas();
  void restart_in_child();
  // Evicts freed pages, if mremap has brought in more than may be held.
  void keep_limit();

  [[nodiscard]] bool has_room_for(SiteIndex site) const;
  // Asks the host for so many more bytes. Returns how many of them the site can have without
  // pushing anything out.
  std::uint64_t lease_room_for(SiteIndex site, std::uint64_t bytes);

  // Code that bypasses the hooks, as under RTLD_DEEPBIND, frees blocks without telling us. So call
  // this before placing a block's first piece.
  void forget_blocks_in(Range bytes);
  // Returns the end of the piece's bytes that are in the tier.
  std::uintptr_t place(SiteIndex site, Block block, Piece piece);
  // The pieces that had to make room since the last call.
  std::vector<Placed> take_pushed_out() { return std::exchange(pushed_out_, {}); }

  // Releases all of a block's pieces, and returns one.
  std::optional<Placed> release(std::uintptr_t address);

  // Releases what one site has in a range, whatever has become of its blocks there.
  void release_in(Range bytes, SiteIndex site);

  // For pages that are being unmapped or replaced. Blocks keep what lies outside them.
  void forget_range(Range pages);
  // Releases the part of a mapping that the program is about to mremap. Returns its site.
  std::optional<SiteIndex> begin_remap(Range pages);
  // Gives new pages the mark of a placed mapping that they touch, and returns its site.
  std::optional<SiteIndex> join_mapping_beside(Range pages);

  // In the order of addresses, and each page once.
  void visit_charged_pages(auto visit) const {
    for (const auto& [start, placed] : blocks_)
      visit(placed.site, Range{placed.pages.end - placed.charge, placed.pages.end});
  }
  // Is told when a site's block is about to be freed or unmapped.
  void set_onlooker(void (*onlooker)(SiteIndex)) { onlooker_ = onlooker; }

  [[nodiscard]] const Shares& shares() const { return shares_; }
  [[nodiscard]] const Tier& tier() const { return tier_; }
  Tier& tier() { return tier_; }

 private:
  using Blocks = std::map<std::uintptr_t, Placed>;  // by the start of the piece

  struct Standing {
    SiteIndex site;
    std::uint32_t order;
    std::uintptr_t start;

    static Standing of(const Placed& placed) {
      return {placed.site, placed.piece.order, placed.piece.bytes.begin};
    }
    auto operator<=>(const Standing&) const = default;
  };

  [[nodiscard]] std::uintptr_t first_own_page(Blocks::iterator next, Range pages) const;
  Blocks::iterator enter(const Placed& placed);
  void split_block_at(std::uintptr_t address);
  [[nodiscard]] std::uint64_t available_to(SiteIndex site) const;
  void shrink_to(std::uint64_t bytes, auto take);
  [[nodiscard]] const Standing* find_victim(SiteIndex site, bool within_quota) const;
  void push_out_for(SiteIndex site, std::uint64_t bytes);
  void push_out(Blocks::iterator entry, std::uint64_t bytes);
  Placed cut_off(Blocks::iterator entry, std::uint64_t bytes);
  void cut(Blocks::iterator entry, std::uintptr_t end);
  void recharge(Blocks::iterator entry);
  void retire(Range pages);

  Pages& pages_;
  Shares shares_;
  Tier tier_;
  AddressFilter& filter_;
  std::unique_ptr<Lease> lease_;
  void (*onlooker_)(SiteIndex) = [](SiteIndex /*site*/) {};
  std::uint64_t page_ = page_size();
  Blocks blocks_;
  std::set<Standing> borrowers_;  // the pieces that took their site beyond its quota
  std::set<Standing> holders_;    // all that can be pushed out
  std::vector<Placed> pushed_out_;
};

}  // namespace tierwise::place
