// The live blocks under `large_size`, of which a program may hold tens of millions: eight bytes
// each, filed in order under the page where they start. They never overlap.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "advisor/profile/block.h"

namespace tierwise::advisor {

class SmallBlocks {
 public:
  SmallBlocks() = default;
  SmallBlocks(const SmallBlocks&) = delete;
  SmallBlocks& operator=(const SmallBlocks&) = delete;

  // Moves the blocks that it overlaps to `ended`.
  void add(const Block& block, std::vector<Block>& ended);
  // Moves the block that starts at `address`, if there is one, to `ended`.
  void remove(std::uint64_t address, std::vector<Block>& ended);
  // Moves the blocks that overlap `block`, which may be of any size, to `ended`.
  void evict(const Block& block, std::vector<Block>& ended);

  std::optional<Block> find(std::uint64_t address);
  bool has_any_near(std::uint64_t address) {
    const Region* const region = region_at(address);
    return region != nullptr && region->blocks > 0;
  }

  // Hints of a coming call for `address`. The second reads what the first fetches. Inlined, as gcc
  // drops a call that does nothing but prefetch.
  [[gnu::always_inline]] void prefetch_page(std::uint64_t address) {
    if (Region* const region = recent_region(address)) {
      __builtin_prefetch(&region->blocks);
      __builtin_prefetch(&region->page_at(address));
    }
  }
  [[gnu::always_inline]] void prefetch_entries(std::uint64_t address) {
    Region* const region = recent_region(address);
    if (region == nullptr) return;
    const Page& page = region->page_at(address);
    // Inserting and erasing move all that follow.
    const std::size_t guess = guess_in(page, address % page_size);
    for (std::size_t at = guess - std::min(guess, per_line / 2); at < page.size(); at += per_line)
      __builtin_prefetch(&page[at]);
    if (!page.empty()) __builtin_prefetch(&page.back());
  }

 private:
  // So a block reaches into the next page at most.
  static constexpr std::uint64_t page_size = large_size;
  static constexpr std::uint64_t region_size = 128 * page_size;

  struct Entry {
    std::uint64_t offset : 12 = 0;
    std::uint64_t size : 12 = 0;
    std::uint64_t level : Level::bits = 0;
    std::uint64_t site : 28 = 0;

    [[nodiscard]] Block in_page_of(std::uint64_t address) const {
      return {round_down(address, page_size) + offset,
              size,
              static_cast<std::uint32_t>(site),
              0,
              {static_cast<std::uint16_t>(level)}};
    }
  };
  using Page = std::vector<Entry>;
  static constexpr std::size_t per_line = 64 / sizeof(Entry);

  struct Region {
    std::size_t blocks = 0;
    std::array<Page, region_size / page_size> pages;

    Page& page_at(std::uint64_t address) { return pages[address % region_size / page_size]; }
  };
  using Regions = std::map<std::uint64_t, Region>;  // by first address

  struct Recent {
    std::uint64_t start = 1;  // of no region
    Regions::iterator region;
  };

  // Blocks lie about evenly in a page, so a guess touches fewer cache lines than bisection does.
  static std::size_t guess_in(const Page& page, std::uint64_t offset) {
    return page.size() * std::min(offset, page_size) / page_size;
  }
  static Page::iterator first_from(Page& page, std::uint64_t offset);

  Region* region_at(std::uint64_t address);
  void make_current(Regions::iterator region);

  Recent& recent(std::uint64_t address) { return recent_[address / region_size % recent_.size()]; }
  Region* recent_region(std::uint64_t address) {
    const auto& [start, region] = recent(address);
    return start == round_down(address, region_size) ? &region->second : nullptr;
  }

  Regions regions_;
  // Spares frees in random order a walk down the map.
  std::array<Recent, 4096> recent_;
  // The region last used. Only it may be empty, so a block that comes and goes does not rebuild it.
  Regions::iterator current_ = regions_.end();
};

}  // namespace tierwise::advisor
