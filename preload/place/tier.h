// The pages that this process has in one tier. Pages outlive free(), so they count until they
// leave, and leave only when a planned block needs their room. In the default memory, which they
// never leave, they count only while they are used.
//
// Invariant: stale pages are the bound ones that no placed block uses. Between calls of the
// Ledger, the bound ones are within the limit.
#pragma once

#include <cstdint>

#include "backends/intervals.h"
#include "backends/pages.h"
#include "preload/place/allowance.h"

namespace tierwise::place {

using backends::Intervals;
using backends::max_ranges;
using backends::page_size;
using backends::Pages;
using backends::Range;
using backends::smallest_mapped_block;

class Tier {
 public:
  // Pages that were evicted may push others out in turn, up to `limit` bytes at once and
  // `return_rate` bytes a second.
  Tier(Pages& pages, std::uint64_t limit, std::uint64_t return_rate, std::size_t most_ranges)
      : pages_(pages), limit_(limit), most_ranges_(most_ranges), returns_(limit, return_rate) {}

  // Binds as much of the start of `range` as fits, and returns the end of that. The caller must
  // retire() the rest. An `untouched` range has no pages to move, which is far cheaper.
  std::uintptr_t claim(Range range, bool untouched);
  void retire(Range range);

  // Takes stale pages that have been unmapped off the books.
  void sweep(Range range);
  // The same for pages that are known to be gone.
  void forget(Range range);
  void forget_stale(Range range);
  // Puts pages that mremap brought here on the books, as stale.
  void adopt(Range range);
  // Marks what is not on the books. No page moves.
  void mark_unbound(Range range);
  // Unmarks what is not on the books, and so holds no page of the tier.
  void unmark_unbound(Range range, bool only_if_marked);
  // For stale pages. Returns whether any were moved.
  bool evict(Range range);
  void evict_stale(Range range);
  void set_limit(std::uint64_t limit) { limit_ = limit; }
  void keep_limit();
  // For another process that needs the room. It comes out of the allowance for moving pages again.
  void give_up_stale();
  // In a forked child, whose pages are its parent's too: none moves, but copies go elsewhere.
  void disown_stale();

  [[nodiscard]] bool marks() const { return marks_; }
  [[nodiscard]] const Intervals& bound() const { return bound_; }
  [[nodiscard]] const Intervals& stale() const { return stale_; }
  [[nodiscard]] std::uint64_t high_water() const { return high_water_; }
  [[nodiscard]] std::uint64_t evicted_bytes() const { return evicted_bytes_; }

 private:
  Range next_stale();
  void make_room(std::uint64_t bytes);
  bool make_room_for_a_range();

  Pages& pages_;
  bool marks_ = pages_.marks();
  std::uint64_t limit_;
  std::size_t most_ranges_;
  Intervals bound_;
  Intervals stale_;
  Intervals moved_out_;
  std::uintptr_t hand_ = 0;  // eviction goes round the stale ranges
  Allowance returns_;
  std::uint64_t high_water_ = 0;
  std::uint64_t evicted_bytes_ = 0;
};

}  // namespace tierwise::place
