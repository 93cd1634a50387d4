#include "advisor/profile/sites.h"

#include <algorithm>

namespace tierwise::advisor {
namespace {

// The main stack is placed whole or not at all, and samples miss its deepest moments.
constexpr std::uint64_t least_main_stack = 256 * KiB;
constexpr std::uint64_t stack_margin = 16 * KiB;

Breakdown& breakdown_of(SiteUse& use) {
  if (!use.breakdown) use.breakdown = std::make_unique<Breakdown>();
  return *use.breakdown;
}

void limit(Load& load, std::uint64_t bytes) {
  load.bytes = std::min(load.bytes, bytes);
  load.placeable_bytes = std::min(load.placeable_bytes, bytes);
}

}  // namespace

// Several of a trace's ids may stand for one stack.
std::uint32_t Sites::index_of(Stack stack) {
  const std::uint32_t id = catalog_.add(std::move(stack));
  const auto [found, is_new] = index_by_site_.try_emplace(id, sites_.size());
  const std::uint32_t index = found->second;
  if (!is_new) return index;

  const Stack& known = catalog_.stack(id);
  const bool placeable = known.kind <= ObjectKind::static_data && !known.read_only;
  sites_.push_back({.kind = known.kind, .placeable = placeable, .use = {.site = id}});
  const auto division = rules_.divisions.find(known);
  if (division == rules_.divisions.end()) return index;

  std::vector<plan::Subset> subsets = division->second;
  subsets.push_back({.by = subsets.front().by});
  for (plan::Subset& subset : subsets) {
    Stack part = known;
    part.subset = std::move(subset);
    const std::uint32_t part_index = index_of(std::move(part));
    sites_[index].parts.push_back(part_index);
  }
  sites_[index].subsets = &division->second;
  return index;
}

void Sites::request(Block& block) {
  Site& whole = sites_[block.site];
  if (block.size >= plan::numbered_size) block.number = ++whole.numbered;
  if (whole.subsets != nullptr) {
    const auto subset = std::ranges::find_if(*whole.subsets, [&](const plan::Subset& one) {
      return one.holds(block.size, block.number);
    });
    block.site = whole.parts[subset - whole.subsets->begin()];
  }
  Site& site = sites_[block.site];
  block.level = Level::of(site.live.footprint + block.size);
  if (block.size <= site.vacated.size) {
    block.level.code = std::min(block.level.code, site.vacated.level.code);
  }
  site.vacated.size = 0;
  ++site.use.requests.count;
  note_resized(block);
}

void Sites::note_resized(const Block& block) {
  Requests request{.max_size = block.size};
  if (can_place(block)) request.min_placeable_size = block.size;
  sites_[block.site].use.requests += request;
}

void Sites::note_thinned(std::uint32_t site, std::uint64_t count, std::uint64_t max_size) {
  Block block{.size = std::min(max_size, large_size - 1), .site = site};
  request(block);
  sites_[block.site].use.requests += {.count = count - 1, .max_size = max_size, .thinned = count};
}

inline bool Sites::can_place(const Block& block) const {
  const Site& site = sites_[block.site];
  return site.placeable && (site.kind != ObjectKind::heap || block.large() || rules_.pack_small);
}

inline Load Sites::load_of(const Block& block) const {
  if (!can_place(block)) return {.bytes = block.size};
  const bool is_packed = kind(block.site) == ObjectKind::heap && !block.large();
  if (is_packed) return {block.size, block.size, plan::class_sizes[plan::class_of(block.size)]};
  return {block.size, block.size,
          round_up(block.end(), page_size_) - round_down(block.address, page_size_)};
}

// The bytes of a large block's first and last pages that other blocks of its site touch too. That
// matters for blocks of a few pages.
std::uint64_t Sites::share_edges(const Block& block, bool begins) {
  Site& site = sites_[block.site];
  if (block.size > 16 * page_size_ || site.kind != ObjectKind::heap) return 0;
  std::uint64_t shared = 0;
  const std::uint64_t first = block.address / page_size_;
  const std::uint64_t last = (block.end() - 1) / page_size_;
  for (const std::uint64_t page : {first, last}) {
    std::uint32_t& blocks = site.edge_pages[page];
    if ((begins ? blocks++ : --blocks) > 0) shared += page_size_;
    if (blocks == 0) site.edge_pages.erase(page);
    if (first == last) break;
  }
  return shared;
}

inline Load* Sites::total_for(const Site& site) {
  if (!site.placeable) return nullptr;
  return site.kind == ObjectKind::mmap ? &mapped_ : &live_;
}

void Sites::begin(const Block& block) {
  Site& site = sites_[block.site];
  if (site.kind == ObjectKind::stack) {
    site.most_stacks = std::max(site.most_stacks, ++site.stacks);
    return;
  }
  Load load = load_of(block);
  if (block.large()) load.footprint -= share_edges(block, true);
  site.live += load;
  site.use.peak.raise_to(site.live);
  site.grain.large_blocks += static_cast<std::uint64_t>(block.large());
  site.grain.small_footprint += block.large() ? 0 : load.footprint;
  site.use.grain.raise_to(site.grain);
  moments_.set(block.site, site.live.footprint);
  if (Load* const total = total_for(site)) *total += load;
  peak_.raise_to(live_);
  Load all = live_;
  all += mapped_;
  peak_with_mappings_.raise_to(all);

  if (site.kind != ObjectKind::heap) return;
  if (block.large()) return breakdown_of(site.use).begin(block);
  site.small_bytes += block.size;
  site.small_peak = std::max(site.small_peak, site.small_bytes);
  site.classes[plan::class_of(block.size)] = true;
}

void Sites::end(const Block& block) {
  Site& site = sites_[block.site];
  if (site.kind == ObjectKind::stack) {
    --site.stacks;
    return;
  }
  Load load = load_of(block);
  if (block.large()) load.footprint -= share_edges(block, false);
  site.live -= load;
  site.vacated = block;
  site.grain.large_blocks -= static_cast<std::uint64_t>(block.large());
  site.grain.small_footprint -= block.large() ? 0 : load.footprint;
  moments_.set(block.site, site.live.footprint);
  if (Load* const total = total_for(site)) *total -= load;

  if (site.kind != ObjectKind::heap) return;
  if (block.large()) return site.use.breakdown->end(block);
  site.small_bytes -= block.size;
}

void Sites::charge(const trace::Sample& sample, const Block& block, std::uint64_t live) {
  Site& site = sites_[block.site];
  site.use.written |= sample.access == trace::Access::store;
  if (!site.accesses) site.accesses = std::make_unique<Accesses>();
  site.accesses->add(sample, can_place(block), block);
  if (site.kind == ObjectKind::heap) breakdown_of(site.use).add(sample, block, live);
  if (site.kind == ObjectKind::stack) {
    site.depth = std::max(site.depth, round_up(block.end() - sample.address, page_size_));
  }
}

void Sites::forget_samples() {
  for (Site& site : sites_) {
    site.accesses.reset();
    if (site.use.breakdown) site.use.breakdown->forget_samples();
  }
}

void Sites::discount_cached(Accesses& unknown, std::uint64_t cache_size) {
  constexpr std::uint64_t boundless = std::numeric_limits<std::uint64_t>::max();
  std::vector<SampledData> data{{&unknown, boundless}};
  for (const Site& site : sites_) {
    if (!site.accesses) continue;
    // Each thread has its stack, and a cache, to itself.
    const std::uint64_t bytes = site.kind == ObjectKind::stack ? site.depth : site.use.peak.bytes;
    data.push_back({site.accesses.get(), site.kind == ObjectKind::allocator ? boundless : bytes});
  }
  advisor::discount_cached(data, cache_size);
}

void Sites::weigh_stacks(Site& site) {
  SiteUse& use = site.use;
  const bool is_main = is_main_stack(catalog_.stack(use.site));
  const std::uint64_t wanted =
      std::max(site.depth + (site.depth / 8) + stack_margin, is_main ? least_main_stack : 0);
  const std::uint64_t placed = std::min(round_up(wanted, page_size_), use.requests.max_size);
  const std::uint64_t bytes = site.depth * site.most_stacks;
  use.requests.max_size = use.requests.min_placeable_size = placed;
  use.peak = {bytes, bytes, site.depth > 0 ? placed * site.most_stacks : 0};
  peak_ += use.peak;
  peak_with_mappings_ += use.peak;
}

void Sites::weigh_heap(Site& site) const {
  SiteUse& use = site.use;
  if (use.breakdown) use.breakdown->set_small_peak(site.small_peak);
  // Its few live blocks stay in the cache, and packing them would slow every call.
  const bool only_churns = use.requests.thinned > use.requests.count / 2 &&
                           use.requests.max_size < large_size && site.small_peak < plan::span_size;
  if (only_churns) {
    use.peak = {.bytes = use.peak.bytes};
    use.cost.placeable = 0;
  } else if (rules_.pack_small) {
    const std::uint64_t spans = site.classes.count() * plan::span_size;  // each partly empty
    use.peak.footprint += spans;
    use.grain.small_footprint += spans;
  }
}

void Sites::weigh_moments(Site& site, std::span<const Moment> moments) const {
  SiteUse& use = site.use;
  if (use.peak.footprint == 0) return;
  use.live.assign(moments.size(), use.peak.footprint);
  // Stacks and statics hold their pages before samples find them.
  if (site.shared || (site.kind != ObjectKind::heap && site.kind != ObjectKind::mmap)) return;
  const auto index = static_cast<std::size_t>(&site - sites_.data());
  for (std::size_t at = 0; at < moments.size(); ++at) {
    const std::uint64_t bytes = index < moments[at].size() ? moments[at][index] : 0;
    // One small block can keep a span, and so can a thread's cache.
    const std::uint64_t spans =
        bytes > 0 ? use.grain.small_footprint : site.classes.count() * plan::span_size;
    use.live[at] = std::min(round_up(bytes + spans, page_size_), use.peak.footprint);
  }
}

std::vector<SiteUse> Sites::finish(const trace::Resident& resident) {
  // Shared anonymous memory counts among the files.
  const std::uint64_t reported = resident.anonymous_bytes + resident.file_bytes;
  const std::uint64_t most = reported > 0 ? reported : std::numeric_limits<std::uint64_t>::max();
  const std::vector<Moment> moments = moments_.finish();
  std::vector<SiteUse> uses;
  for (Site& site : sites_) {
    SiteUse& use = site.use;
    if (use.requests.count == 0 && !site.accesses) continue;
    if (site.accesses) {
      use.cost = site.accesses->tally();
      use.spread = site.accesses->spread();
      if (site.kind == ObjectKind::heap) use.arrivals = site.accesses->arrivals(use.peak.footprint);
    }
    if (site.kind == ObjectKind::heap) weigh_heap(site);
    if (site.kind == ObjectKind::stack) weigh_stacks(site);
    // Its footprint stays: libplace.so needs room for all of a mapping, touched or not.
    if (site.kind == ObjectKind::mmap || site.kind == ObjectKind::file) limit(use.peak, most);
    use.peak.footprint = round_up(use.peak.footprint, page_size_);
    weigh_moments(site, moments);
    uses.push_back(std::move(use));
  }
  limit(peak_with_mappings_, most);
  peak_with_mappings_.footprint = std::min(peak_with_mappings_.footprint, most);
  peak_.raise_to(peak_with_mappings_);
  return uses;
}

}  // namespace tierwise::advisor
