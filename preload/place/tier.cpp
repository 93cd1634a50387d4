#include "preload/place/tier.h"

#include "preload/place/shares.h"

namespace tierwise::place {
namespace {

// At the cap on ranges, how many stale ones a call looks at in vain before it gives up.
constexpr int max_misses = 16;

}  // namespace

std::uintptr_t Tier::claim(Range range, bool untouched) {
  stale_.remove(range);
  const std::uint64_t missing = range.size() - bound_.bytes_in(range);
  const std::uint64_t lacking = surplus(bound_.bytes() + missing, limit_);
  if (lacking != 0 && stale_.bytes() != 0 &&
      returns_.spend(std::min({lacking, stale_.bytes(), moved_out_.bytes_in(range)}))) {
    make_room(lacking);
  }
  if (!bound_.touches(range) && !make_room_for_a_range()) return range.begin;

  std::uintptr_t reached = range.begin;
  bound_.walk(range, [&](Range piece, bool is_bound) {
    if (piece.begin != reached) return;
    if (!is_bound)
      piece.end = piece.begin + std::min(piece.size(), surplus(limit_, bound_.bytes()));
    const auto bring_in = is_bound ? &Pages::renew : &Pages::bind;
    if (piece.empty() || !(untouched ? pages_.mark(piece) : (pages_.*bring_in)(piece))) return;
    reached = piece.end;
    if (is_bound) return;
    bound_.add(piece);
    moved_out_.remove(piece);
  });
  high_water_ = std::max(high_water_, std::min(bound_.bytes(), limit_));
  return reached;
}

void Tier::retire(Range range) {
  if (!marks_) return forget(range);
  bound_.walk(range, [&](Range piece, bool is_bound) {
    if (is_bound) stale_.add(piece);
  });
}

void Tier::sweep(Range range) {
  stale_.walk(range, [&](Range piece, bool is_stale) {
    if (is_stale && !pages_.may_be_marked(piece.begin) &&
        !pages_.may_be_marked(piece.end - page_size())) {
      forget(piece);
    }
  });
}

void Tier::adopt(Range range) {
  bound_.walk(range, [&](Range piece, bool is_bound) {
    if (is_bound || !pages_.may_be_marked(piece.begin)) return;
    bound_.add(piece);
    stale_.add(piece);
  });
}

void Tier::mark_unbound(Range range) {
  if (bound_.bytes_in(range) != range.size()) pages_.mark(range);
}

void Tier::unmark_unbound(Range range, bool only_if_marked) {
  bound_.walk(range, [&](Range piece, bool is_bound) {
    if (!is_bound && (!only_if_marked || pages_.may_be_marked(piece.begin))) pages_.unmark(piece);
  });
}

void Tier::evict_stale(Range range) {
  stale_.walk(range, [&](Range piece, bool is_stale) {
    if (is_stale) evict(piece);
  });
}

void Tier::keep_limit() { make_room(surplus(bound_.bytes(), limit_)); }

void Tier::give_up_stale() {
  if (returns_.spend(stale_.bytes())) evict_stale({0, UINTPTR_MAX});
}

void Tier::disown_stale() {
  while (stale_.count() != 0) {
    const Range range = stale_.after(0);
    forget(range);
    if (pages_.may_be_marked(range.begin) || pages_.may_be_marked(range.end - page_size()))
      pages_.unmark(range);
  }
}

Range Tier::next_stale() {
  Range next = stale_.after(hand_);
  if (next.empty()) next = stale_.after(0);
  hand_ = next.end;
  return next;
}

void Tier::make_room(std::uint64_t bytes) {
  for (int misses = 0; bytes != 0 && stale_.count() != 0 && misses < max_misses;) {
    Range victim = next_stale();
    const Range around = bound_.after(victim.begin);
    const std::uint64_t size = std::min(victim.size(), bytes);
    if (victim.begin == around.begin && victim.end != around.end) {
      victim.end = victim.begin + size;
    } else {
      victim.begin = victim.end - size;
    }
    const bool splits = victim.begin != around.begin && victim.end != around.end;
    if (splits && bound_.count() >= most_ranges_) {
      ++misses;
      continue;
    }
    evict(victim);
    bytes -= size;
  }
}

bool Tier::make_room_for_a_range() {
  for (int misses = 0; bound_.count() >= most_ranges_; ++misses) {
    if (stale_.count() == 0 || misses == max_misses) return false;
    if (const Range victim = next_stale(); victim == bound_.after(victim.begin)) evict(victim);
  }
  return true;
}

bool Tier::evict(Range range) {
  forget(range);
  if (!pages_.evict(range)) return false;
  evicted_bytes_ += range.size();
  if (moved_out_.count() >= max_ranges) moved_out_ = {};
  moved_out_.add(range);
  return true;
}

void Tier::forget_stale(Range range) {
  stale_.walk(range, [&](Range piece, bool is_stale) {
    if (is_stale) forget(piece);
  });
}

void Tier::forget(Range range) {
  bound_.remove(range);
  stale_.remove(range);
}

}  // namespace tierwise::place
