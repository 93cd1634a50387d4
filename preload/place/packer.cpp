#include "preload/place/packer.h"

#include <pthread.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "base/error.h"
#include "preload/arena.h"
#include "preload/place/books.h"

namespace tierwise::place {
namespace {

// Once a site's share is used up, so many requests go to the program's allocator without asking.
constexpr std::uint32_t patience = 256;

// Cached blocks take fast memory and serve nobody, so a thread's bins share this much.
constexpr std::size_t batches_of_a_thread = 128 * KiB;

// Its thread adds to it without the lock, and so without ever resetting it.
class Tally {
 public:
  void add(std::uint64_t amount) {
    total_.store(total_.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  }
  // Under the lock: what was added since the last call.
  std::uint64_t take() {
    const std::uint64_t total = total_.load(std::memory_order_relaxed);
    return total - std::exchange(taken_, total);
  }

 private:
  std::atomic<std::uint64_t> total_;
  std::uint64_t taken_;
};

struct Bin {
  FreeBlock* first;
  std::int32_t room;       // for more blocks, before all go back to the pool
  std::uint32_t refusing;  // requests to go, before the pool is asked again
};

// One thread's blocks of one site. All zeros is empty.
struct Shelf {
  std::array<char, 128> margin;  // other threads read what comes before it in our arena
  Tally packed, packed_bytes, refused, refused_bytes;
  std::array<Bin, class_count> bins;
  std::array<bool, class_count> is_in_use;
};

using Cache = Shelf**;  // by site

constinit std::size_t sites = 0;
constinit pthread_key_t cache_key{};
constinit std::set<Cache>* caches = nullptr;
// Freed by busy threads, which may have been interrupted anywhere.
constinit std::atomic<FreeBlock*> deferred = nullptr;

[[gnu::tls_model("initial-exec")]] constinit thread_local Cache own_cache = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool had_cache = false;
[[gnu::tls_model("initial-exec")]] constinit thread_local std::uint32_t bins_in_use = 0;

std::size_t batch_of(Shelf& shelf, SizeClass size_class) {
  if (!std::exchange(shelf.is_in_use[size_class], true)) ++bins_in_use;
  const std::size_t bytes = std::min(batches_of_a_thread / bins_in_use, 16 * KiB);
  return std::clamp<std::size_t>(bytes / class_sizes[size_class], 1, 32);
}

void count(SiteIndex site, Shelf& shelf) {
  const std::uint64_t packed = shelf.packed.take();
  const std::uint64_t bytes = shelf.packed_bytes.take();
  const std::uint64_t refused = shelf.refused.take();
  const std::uint64_t refused_bytes = shelf.refused_bytes.take();
  books->statistics.add(site, {.allocations = packed + refused,
                               .requested_bytes = bytes + refused_bytes,
                               .placed_blocks = packed,
                               .placed_bytes = bytes,
                               .unfit_blocks = refused,
                               .unfit_bytes = refused_bytes});
}

void visit_shelves(Cache cache, auto visit) {
  for (SiteIndex site = 0; site < sites; ++site) {
    if (cache[site] != nullptr) visit(site, *cache[site]);
  }
}

void visit_all_shelves(auto visit) {
  if (caches == nullptr) return;
  for (const Cache cache : *caches) visit_shelves(cache, visit);
}

// Returns how many blocks of the last one's pool are still lent.
std::uint64_t take_back(FreeBlock* list) {
  std::uint64_t lent = 0;
  while (list != nullptr) lent = Pools::take_back(std::exchange(list, list->next));
  return lent;
}

void with_pools(auto change) {
  keep_books([&](const Ledgers&) {
    if (deferred.load() != nullptr) take_back(deferred.exchange(nullptr));
    change();
  });
}

// Later destructors of the thread work without a cache.
void end_thread(void* /*value*/) {
  if (preload::busy) return;
  with_pools([] {
    const Cache cache = std::exchange(own_cache, nullptr);
    caches->erase(cache);
    visit_shelves(cache, [](SiteIndex site, Shelf& shelf) {
      count(site, shelf);
      for (const Bin& bin : shelf.bins) take_back(bin.first);
      preload::free_own(&shelf);
    });
    preload::free_own(static_cast<void*>(cache));
  });
}

[[gnu::cold, gnu::noinline]] Shelf* add_shelf(SiteIndex site) {
  const preload::KeepErrno keep;
  // Setting the key may allocate, so it is done outside the lock.
  if (!std::exchange(had_cache, true) && pthread_setspecific(cache_key, &had_cache) == 0) {
    keep_books([](const Ledgers&) { own_cache = *caches->insert(new Shelf*[sites]()).first; });
  }
  if (own_cache == nullptr) return nullptr;
  const preload::Exclusive exclusive;
  return own_cache[site] = static_cast<Shelf*>(preload::allocate_own(sizeof(Shelf)));
}

Shelf* own_shelf(SiteIndex site) {
  if (own_cache != nullptr && own_cache[site] != nullptr) [[likely]]
    return own_cache[site];
  return add_shelf(site);
}

[[gnu::noinline]] bool refill(SiteIndex site, Shelf& shelf, SizeClass size_class) {
  Bin& bin = shelf.bins[size_class];
  if (bin.refusing != 0) {
    --bin.refusing;
    return false;
  }
  const std::size_t batch = batch_of(shelf, size_class);
  with_pools([&] {
    unsigned node = 0;
    getcpu(nullptr, &node);
    bin.first = books->pools.lend(site, size_class, batch, node);
    count(site, shelf);
  });
  bin.room = static_cast<std::int32_t>(batch);
  if (bin.first == nullptr) bin.refusing = patience;
  return bin.first != nullptr;
}

// The bin shrinks with its pool, so that no span stays behind for the sake of a cache.
[[gnu::noinline]] void drain(Shelf& shelf, SizeClass size_class) {
  Bin& bin = shelf.bins[size_class];
  const std::size_t batch = batch_of(shelf, size_class);
  FreeBlock* const list = std::exchange(bin, {}).first;
  with_pools(
      [&] { bin.room = static_cast<std::int32_t>(std::min(2 * batch, take_back(list) / 2)); });
}

[[gnu::cold, gnu::noinline]] void release_uncached(FreeBlock* block) {
  with_pools([&] { Pools::take_back(block); });
}

[[gnu::cold, gnu::noinline]] void defer(FreeBlock* block) {
  block->next = deferred.load();
  while (!deferred.compare_exchange_weak(block->next, block)) {
  }
}

}  // namespace

void start_packing(std::size_t site_count) {
  if (pthread_key_create(&cache_key, end_thread) != 0) {
    throw Error("no key for thread-specific data is left", "set pack_small = false in the plan");
  }
  sites = site_count;
  caches = new std::set<Cache>;
}

void* pack(SiteIndex site, std::size_t size, std::size_t alignment, bool zeroed) noexcept {
  std::size_t padded = size;
  if (alignment != 0) [[unlikely]] {
    // What a wrong alignment means is for the program's allocator to say.
    if (!std::has_single_bit(alignment) || alignment >= smallest_block) return nullptr;
    padded = round_up(std::max<std::size_t>(size, 1), alignment);
  }
  const SizeClass size_class = class_of(padded);
  const preload::Busy busy;
  Shelf* const shelf = own_shelf(site);
  if (shelf == nullptr) [[unlikely]]
    return nullptr;
  Bin& bin = shelf->bins[size_class];
  if (bin.first == nullptr && !refill(site, *shelf, size_class)) [[unlikely]] {
    shelf->refused.add(1);
    shelf->refused_bytes.add(size);
    return nullptr;
  }
  void* const block = std::exchange(bin.first, bin.first->next);
  ++bin.room;
  shelf->packed.add(1);
  shelf->packed_bytes.add(size);
  return zeroed ? std::memset(block, 0, class_sizes[size_class]) : block;
}

void release_packed(void* block) noexcept {
  auto* const freed = static_cast<FreeBlock*>(block);
  if (preload::busy) [[unlikely]]
    return defer(freed);
  const preload::Busy busy;
  const Span& span = Span::of(block);
  Shelf* const shelf = own_shelf(span.site);
  if (shelf == nullptr) [[unlikely]]
    return release_uncached(freed);
  Bin& bin = shelf->bins[span.size_class];
  freed->next = std::exchange(bin.first, freed);
  if (--bin.room < 0) [[unlikely]]
    drain(*shelf, span.size_class);
}

void count_cached_requests() noexcept { visit_all_shelves(count); }

void forget_cached_requests() noexcept {
  visit_all_shelves([](SiteIndex /*site*/, Shelf& shelf) {
    for (Tally* tally :
         {&shelf.packed, &shelf.packed_bytes, &shelf.refused, &shelf.refused_bytes}) {
      tally->take();
    }
  });
}

}  // namespace tierwise::place
