// What each site of one process holds and costs, as its replay goes on. Block::site is an index
// here.
#pragma once

#include <bitset>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "advisor/profile/block.h"
#include "advisor/profile/catalog.h"
#include "advisor/profile/cost.h"
#include "advisor/profile/division.h"
#include "advisor/profile/moments.h"
#include "plan/size_classes.h"

namespace tierwise::advisor {

// What a site asked for. For a stack, the sizes are the depth to place.
struct Requests {
  std::uint64_t count = 0;
  std::uint64_t max_size = 0;
  std::uint64_t min_placeable_size = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t thinned = 0;  // of `count`

  void operator+=(const Requests& other) {
    count += other.count;
    max_size = std::max(max_size, other.max_size);
    min_placeable_size = std::min(min_placeable_size, other.min_placeable_size);
    thinned += other.thinned;
  }
};

// What a site's blocks are like, at the most in one process.
struct Grain {
  std::uint64_t large_blocks = 0;
  std::uint64_t small_footprint = 0;

  void raise_to(const Grain& other) {
    large_blocks = std::max(large_blocks, other.large_blocks);
    small_footprint = std::max(small_footprint, other.small_footprint);
  }
};

struct SiteUse {
  std::uint32_t site = 0;  // the Catalog's
  Requests requests;
  Load peak;
  Grain grain;
  std::vector<std::uint64_t> live;  // its footprint at each of the process's moments
  Tally cost;
  Spread spread;
  Spread arrivals;
  bool written = false;                  // by any sample
  std::unique_ptr<Breakdown> breakdown;  // of a heap site with samples or large blocks
};

// What only a first replay of the whole run can tell.
struct Rules {
  bool pack_small = true;
  std::map<Stack, std::vector<plan::Subset>> divisions;
};

class Sites {
 public:
  Sites(Catalog& catalog, const Rules& rules, std::uint64_t page_size)
      : catalog_(catalog), rules_(rules), page_size_(page_size) {}

  std::uint32_t index_of(Stack stack);
  [[nodiscard]] ObjectKind kind(std::uint32_t site) const { return sites_[site].kind; }

  // Counts a new block, numbers it, and gives it its subset's site.
  void request(Block& block);
  void note_resized(const Block& block);
  void note_thinned(std::uint32_t site, std::uint64_t count, std::uint64_t max_size);
  // A child uses the very pages of a mapping, so they may outlast it here.
  void note_shared(std::uint32_t site) { sites_[site].shared = true; }

  void begin(const Block& block);
  void end(const Block& block);

  [[nodiscard]] std::uint64_t live_bytes(std::uint32_t site) const {
    return sites_[site].live.bytes;
  }
  [[nodiscard]] std::uint32_t catalog_id(std::uint32_t site) const { return sites_[site].use.site; }

  // `live` is what the block's site held at the time.
  void charge(const trace::Sample& sample, const Block& block, std::uint64_t live);
  void forget_samples();

  // The rest are for the end, in this order.
  void discount_cached(Accesses& unknown, std::uint64_t cache_size);
  // `resident` holds the most that the kernel reported, or zeros.
  std::vector<SiteUse> finish(const trace::Resident& resident);
  [[nodiscard]] const Load& peak() const { return peak_; }

 private:
  struct Site {
    ObjectKind kind = ObjectKind::heap;
    bool placeable = true;
    bool shared = false;
    std::uint32_t numbered = 0;
    Load live;
    Block vacated;  // the last to end, until another takes its room
    Grain grain;
    std::uint64_t small_bytes = 0;
    std::uint64_t small_peak = 0;
    SiteUse use;
    std::bitset<plan::class_count> classes;
    const std::vector<plan::Subset>* subsets = nullptr;
    std::vector<std::uint32_t> parts;    // the sites of the subsets, and of the rest
    std::unique_ptr<Accesses> accesses;  // most sites are never sampled
    std::unordered_map<std::uint64_t, std::uint32_t> edge_pages;  // with their blocks' count
    std::uint64_t stacks = 0;
    std::uint64_t most_stacks = 0;
    std::uint64_t depth = 0;  // that samples reached in any of its stacks
  };

  [[nodiscard]] Load load_of(const Block& block) const;
  [[nodiscard]] bool can_place(const Block& block) const;
  std::uint64_t share_edges(const Block& block, bool begins);
  Load* total_for(const Site& site);
  void weigh_stacks(Site& site);
  void weigh_heap(Site& site) const;
  void weigh_moments(Site& site, std::span<const Moment> moments) const;

  Catalog& catalog_;
  const Rules& rules_;
  std::uint64_t page_size_;
  std::unordered_map<std::uint32_t, std::uint32_t> index_by_site_;
  std::vector<Site> sites_;
  Load live_;    // heap blocks and writable statics
  Load mapped_;  // anonymous mappings, which may be mere reservations
  Load peak_;
  Load peak_with_mappings_;
  MomentFinder moments_;
};

}  // namespace tierwise::advisor
