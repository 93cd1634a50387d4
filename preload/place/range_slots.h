// Ranges of addresses that any thread may add or look at without the lock, even while another is
// stopped halfway through a call.
//
// Invariant: a slot with an `end` is complete, and one without a `begin` is vacant.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "backends/intervals.h"

namespace tierwise::place {

template <std::size_t Count>
class RangeSlots {
 public:
  // False if it is full.
  bool add(backends::Range range) noexcept {
    if (range.begin == 0) range.begin = 1;
    for (std::size_t index = 0; index < Count; ++index) {
      Slot& slot = slots_[index];
      std::uintptr_t vacant = 0;
      if (slot.begin != 0 || !slot.begin.compare_exchange_strong(vacant, range.begin)) continue;
      std::size_t used = used_;
      while (used <= index && !used_.compare_exchange_weak(used, index + 1)) continue;
      slot.end = range.end;
      return true;
    }
    return false;
  }

  [[nodiscard]] bool overlap(backends::Range range) const noexcept {
    return std::ranges::any_of(std::span(slots_).first(used_), [&](const Slot& slot) {
      const std::uintptr_t end = slot.end;
      return range.begin < end && slot.begin < range.end && slot.end == end;
    });
  }

  // This one needs the lock.
  void erase_if(auto is_done) {
    for (Slot& slot : std::span(slots_).first(used_)) {
      const std::uintptr_t end = slot.end;
      if (end == 0 || !is_done(backends::Range{slot.begin, end})) continue;
      slot.end = 0;
      slot.begin = 0;
    }
  }

 private:
  struct Slot {
    std::atomic<std::uintptr_t> begin;
    std::atomic<std::uintptr_t> end;
  };

  std::atomic<std::size_t> used_ = 0;  // no later slot has been
  std::array<Slot, Count> slots_{};
};

}  // namespace tierwise::place
