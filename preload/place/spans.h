// Address space for packed blocks. It is reserved a chunk at a time, and handed out in spans whose
// pages are charged to a site. Use it under the lock.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "preload/place/ledgers.h"
#include "preload/place/sizes.h"

namespace tierwise::place {

// A network library may hold on to the pages of freed blocks, so empty spans must keep theirs.
inline constinit bool pages_are_registered = false;

inline constexpr std::uintptr_t chunk_size = 2 * MiB;  // a huge page, where pages have 4 KiB

// Tells free(), with one load and no lock, whether an address lies in a chunk. Relaxed order is
// enough: a chunk is added before its first block is handed out, and removed before it is unmapped.
class ChunkMap {
 public:
  [[nodiscard]] bool holds(std::uintptr_t address) const noexcept {
    return slot(address).load(std::memory_order_relaxed) == tag(address);
  }
  // False if its slot is taken, by a chunk that is a multiple of 1 TiB away.
  bool add(std::uintptr_t chunk) noexcept {
    std::uint16_t vacant = 0;
    return slot(chunk).compare_exchange_strong(vacant, static_cast<std::uint16_t>(tag(chunk)));
  }
  void remove(std::uintptr_t chunk) noexcept { slot(chunk) = 0; }

 private:
  static constexpr std::size_t slots = 1 << 19;

  [[nodiscard]] std::atomic_ref<std::uint16_t> slot(std::uintptr_t address) const {
    return std::atomic_ref(tags_[address / chunk_size % slots]);
  }
  static std::size_t tag(std::uintptr_t address) { return (address / chunk_size / slots) + 1; }

  // Plain numbers, as compilers give up on constructing so many atomics.
  mutable std::array<std::uint16_t, slots> tags_{};
};

inline constinit ChunkMap our_chunks;

class Spans {
 public:
  // With `huge_pages`, each chunk becomes one when its last span is taken.
  Spans(Ledgers& ledgers, bool huge_pages) : ledgers_(ledgers), huge_pages_(huge_pages) {}

  // The start of a span, as far as the site's share reaches. Empty if that is under `least` bytes.
  Range take(SiteIndex site, std::uint64_t least);
  void give_back(std::uintptr_t span);

 private:
  bool reserve_chunk();
  void discard(std::uintptr_t span);

  Ledgers& ledgers_;
  bool huge_pages_;
  std::vector<std::uintptr_t> warm_;  // unused, but they keep their pages; the oldest first
  Intervals vacant_;                  // unused, and without pages
};

}  // namespace tierwise::place
