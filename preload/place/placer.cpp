#include "preload/place/placer.h"

#include <cstring>

#include "preload/next.h"
#include "preload/place/books.h"
#include "preload/place/filed.h"
#include "preload/place/packer.h"
#include "preload/place/redirection.h"
#include "preload/place/size_filter.h"
#include "preload/place/subsets.h"

namespace tierwise::place {
namespace {

using preload::next;

std::uintptr_t address_of(const void* block) { return reinterpret_cast<std::uintptr_t>(block); }

// Empty unless glibc has mapped these pages for the block alone. The usable sizes of its other
// blocks are odd multiples of 8.
Range own_mapping_of(void* block) {
  const std::size_t size = books->allocator_is_glibcs ? next.malloc_usable_size(block) : 0;
  if (size == 0 || size % granule != 0) return {};
  return pages_of({address_of(block), address_of(block) + size});
}

// memkind serves only a site's own tier, and only whole blocks.
const Memkind* memkind_of(SiteIndex site) {
  const Route& route = books->ledgers.route(site);
  if (route.way.empty() || !route.parts.empty()) return nullptr;
  const std::optional<Memkind>& memkind = books->tiers[route.way.first].memkind;
  return memkind ? &*memkind : nullptr;
}

std::optional<Served> find_served(void* block) {
  if (!books->serves_blocks) return std::nullopt;
  const preload::Exclusive exclusive;
  const auto found = books->served.find(block);
  return found != books->served.end() ? std::optional(found->second) : std::nullopt;
}

// False if the block could not be noted as memkind's.
bool place_served(SiteIndex site, void* block, std::size_t size) {
  bool noted = false;
  keep_books([&](Ledgers& ledgers) {
    if (books->served.insert_or_assign(block, Served{size, site, memkind_of(site)}).second) {
      our_blocks.add(address_of(block));
    }
    noted = true;
    const std::uint64_t placed = ledgers.place_marked(site, {address_of(block), size});
    books->statistics.count(site, size, {placed, size - placed});
  });
  return noted;
}

void release_served(void* block, Served served) {
  const preload::KeepErrno keep;
  const preload::Busy busy;
  {
    const preload::Exclusive exclusive;
    keep_books([&](Ledgers& ledgers) { ledgers.release(address_of(block)); });
    books->served.erase(block);
    our_blocks.remove(address_of(block));
  }
  if (served.memkind == nullptr) return release_filed(block, served.size);
  served.memkind->free(block);
}

// A realloc that the plan does not list leaves a block with the site that it had.
std::optional<SiteIndex> site_after_resize(preload::Verdict verdict,
                                           std::optional<SiteIndex> before) {
  if (verdict == not_chosen) return std::nullopt;
  if (!is_chosen(verdict) || (before && site_of(verdict) == books->unseen)) return before;
  return site_of(verdict);
}

void* allocate_for(std::optional<SiteIndex> site, std::size_t size) {
  if (!site) return next.malloc(size);
  void* const served = serve(*site, {size});
  return served != nullptr ? served : place(*site, next.malloc(size), size);
}

// Allocators differ in what realloc returns for a size of zero.
void* resized_to_nothing() { return next.realloc(next.malloc(1), 0); }

void* resize_served(void* block, Served old, std::size_t size, std::optional<SiteIndex> site) {
  if (size == 0) {
    release_served(block, old);
    return resized_to_nothing();
  }
  std::size_t roomy = size;
  if (old.memkind == nullptr) {
    if (site == old.site && size <= old.size && size > old.size / 2) return block;
    // A file cannot grow in place, and copying at each small step would take quadratic time.
    if (size > old.size) roomy = std::max(size, old.size + (old.size / 4));
  } else if (site && memkind_of(*site) == old.memkind) {
    const std::size_t capacity = old.memkind->capacity(block);
    if (size <= capacity && size > capacity / 2 && place_served(*site, block, size)) return block;
  }
  // The new block may have the old one's share.
  keep_books([&](Ledgers& ledgers) { ledgers.release(address_of(block)); });
  void* moved = allocate_for(site, roomy);
  if (moved == nullptr && roomy != size) moved = allocate_for(site, size);
  if (moved == nullptr) {
    keep_books([&](Ledgers& ledgers) {
      if (old.memkind != nullptr)
        ledgers.place_in_own_tier(old.site, {address_of(block), old.size});
    });
    return size <= old.size ? block : nullptr;
  }
  std::memcpy(moved, block, std::min(size, old.size));
  release_served(block, old);
  return moved;
}

void* place_or_count(SiteIndex site, void* block, std::size_t size) {
  if (block == nullptr) return nullptr;
  if (redirects && memkind_of(site) != nullptr) {
    keep_books([&](const Ledgers&) { books->statistics.count(site, size, {.unfit = size}); });
  } else {
    bind(site, block, size);
  }
  return block;
}

void* resize_in_programs_heap(void* block, std::size_t size, preload::Verdict verdict) {
  std::optional<Ledgers::Moving> old;
  const Range mapping = own_mapping_of(block);
  keep_books(
      [&](Ledgers& ledgers) { old = ledgers.begin_resize(address_of(block), !mapping.empty()); });
  const std::optional<SiteIndex> site =
      size < smallest_block
          ? std::nullopt
          : site_after_resize(verdict, old ? std::optional(old->site) : std::nullopt);
  void* const resized = next.realloc(block, size);
  if (resized != nullptr && !mapping.empty()) {
    keep_books([&](const Ledgers&) {
      books->programs_advice.move(mapping, pages_of(Block{address_of(resized), size}.bytes()));
    });
  }
  if (!old) return site ? place_or_count(*site, resized, size) : resized;

  keep_books([&](Ledgers& ledgers) {
    if (resized != nullptr) {
      const Outcome outcome = ledgers.end_resize(*old, site, {address_of(resized), size});
      if (site) books->statistics.count(*site, size, outcome);
    } else if (size != 0) {
      ledgers.end_resize(*old, old->site, old->block);
    }
  });
  return resized;
}

}  // namespace

void meet(SiteIndex site, std::size_t size) noexcept {
  keep_books([&](const Ledgers&) {
    size_filter->meet(site, size);
    apply_size_filter();
  });
}

// Redirection cannot start late: code may have found its way past the hooks by then.
bool admit(SiteIndex site, std::size_t size) noexcept {
  const bool is_small = size < smallest_block;
  if (is_small && !books->ledgers.route(site).packs) return false;
  bool admitted = false;
  keep_books([&](const Ledgers&) {
    admitted = !is_small || redirects;
    if (admitted) {
      size_filter->widen(size);
      apply_size_filter();
    } else if (books->omits_packing && size_filter->misses_many(site)) {
      preload::warn(
          "%s now makes blocks under 4 KiB, which the plan does not expect, so they are not "
          "placed; "
          "set TIERWISE_SIZE_FILTER=off, or trace this input",
          books->sites[site].name.c_str());
    }
  });
  return admitted;
}

void apply_size_filter() noexcept {
  smallest_request = std::min(size_filter->smallest_request(),
                              subsets->go_by_order() ? plan::numbered_size : UINT64_MAX);
  if (redirects) std::ranges::copy(size_filter->small_sizes(), small_requests.begin());
}

void* serve(SiteIndex site, preload::Request request) noexcept {
  if (!redirects) return nullptr;
  const Memkind* const memkind = memkind_of(site);
  if (memkind == nullptr) {
    if (request.size >= smallest_block) return has_files ? serve_filed(site, request) : nullptr;
    if (!books->ledgers.route(site).packs) return nullptr;
    return pack(site, request.size, request.alignment, request.zeroed);
  }
  const preload::KeepErrno keep;
  const preload::Busy busy;
  bool has_room = false;
  keep_books([&](const Ledgers& ledgers) { has_room = ledgers.has_room_for(site); });
  void* const block =
      has_room ? memkind->allocate(request.size, request.alignment, request.zeroed) : nullptr;
  if (block == nullptr || place_served(site, block, request.size)) return block;
  memkind->free(block);
  return nullptr;
}

void* place(SiteIndex site, void* block, std::size_t size) noexcept {
  if (block != nullptr && size >= smallest_mapped_block) {
    // The last mapping at these addresses ended unseen, and the program's advice with it.
    const Range fresh = own_mapping_of(block);
    if (!fresh.empty()) keep_books([&](const Ledgers&) { books->programs_advice.forget(fresh); });
  }
  return place_or_count(site, block, size);
}

void bind(SiteIndex site, void* block, std::size_t size) noexcept {
  if (size < smallest_block) return;
  keep_books([&](Ledgers& ledgers) {
    books->statistics.count(site, size, ledgers.place(site, {address_of(block), size}));
  });
}

void unbind(void* block) noexcept {
  keep_books([&](Ledgers& ledgers) { ledgers.release(address_of(block)); });
}

void* resize(void* block, std::size_t size, preload::Verdict verdict) noexcept {
  if (const std::optional<Served> old = find_served(block)) {
    return resize_served(block, *old, size, site_after_resize(verdict, old->site));
  }
  void* const served = is_chosen(verdict) && size != 0 ? serve(site_of(verdict), {size}) : nullptr;
  if (served == nullptr) return resize_in_programs_heap(block, size, verdict);
  std::memcpy(served, block, std::min(size, next.malloc_usable_size(block)));
  if (our_blocks.may_hold(address_of(block))) {
    release(block);
  } else {
    next.free(block);
  }
  return served;
}

void* resize_packed(void* block, std::size_t size, preload::Verdict verdict) noexcept {
  if (size == 0) {
    release_packed(block);
    return resized_to_nothing();
  }
  const Span& span = Span::of(block);
  const std::size_t capacity = span.block_size();
  const auto site = preload::busy ? std::nullopt : site_after_resize(verdict, span.site);
  if (size <= capacity && size + granule > capacity / 2 && site == span.site) return block;
  void* const moved = allocate_for(site, size);
  if (moved == nullptr) return size <= capacity ? block : nullptr;
  std::memcpy(moved, block, std::min(size, capacity));
  release_packed(block);
  return moved;
}

void release(void* block) noexcept {
  if (const std::optional<Served> served = find_served(block))
    return release_served(block, *served);
  std::optional<Block> old;
  keep_books([&](Ledgers& ledgers) { old = ledgers.release(address_of(block)); });
  next.free(block);
  if (old && old->size >= smallest_mapped_block) {
    keep_books([&](Ledgers& ledgers) { ledgers.sweep(*old); });
  }
}

// Only what was asked for, since memkind's spare pages are not on the books.
std::size_t usable_size(void* block) noexcept {
  const std::optional<Served> served = find_served(block);
  return served ? served->size : next.malloc_usable_size(block);
}

}  // namespace tierwise::place
