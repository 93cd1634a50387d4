// libplace.so's hot paths. A call that is left alone costs a look at its size and a subtraction,
// and its free two loads.
#pragma once

#include "preload/exclusive.h"
#include "preload/lifecycle.h"
#include "preload/next.h"
#include "preload/place/books.h"
#include "preload/place/filed.h"
#include "preload/place/packer.h"
#include "preload/place/placer.h"
#include "preload/place/redirection.h"
#include "preload/place/regions.h"
#include "preload/place/size_filter.h"
#include "preload/place/subsets.h"
#include "preload/stacks.h"

namespace tierwise::preload::observer {

inline bool may_be_ours(const void* block) noexcept {
  return place::our_blocks.may_hold(reinterpret_cast<std::uintptr_t>(block)) && !busy;
}

// Its requests are never redirected: memkind reaches its thread-local data through the loader.
inline bool is_loader(const Caller& caller) noexcept {
  return caller.return_address - attended.start < attended.size;
}

inline bool passes_size_filter(std::size_t size) noexcept {
  if (size >= place::smallest_block) {
    return size >= place::smallest_request.load(std::memory_order_relaxed);
  }
  return place::small_requests[place::granules_in(size)].load(std::memory_order_relaxed);
}

// Spot checks fall on bytes, not on requests, so a site is found before much of it is lost.
[[gnu::always_inline]] inline bool is_worth_a_look(std::size_t size) noexcept {
  return passes_size_filter(size) ||
         __builtin_sub_overflow(place::unchecked_bytes, size + place::granule,
                                &place::unchecked_bytes);
}

// For a request that is worth a look.
[[gnu::always_inline]] inline Verdict look_at(std::size_t size, const Caller& caller) noexcept {
  // Too large a request fails anyway, and must not pass while we are idle.
  const bool is_spot_check = !passes_size_filter(size) || size == SIZE_MAX;
  if (is_spot_check) [[unlikely]] {
    place::unchecked_bytes = place::draw_unchecked_bytes();
    if (!place::checks_spots || size == SIZE_MAX) return Verdict::none;
  }
  if (busy) return Verdict::none;
  const Verdict verdict = verdict_on(caller);
  std::optional<place::SiteIndex> site;
  if (place::is_chosen(verdict)) site = place::site_of(verdict);
  if (site && place::subsets->divide(*site)) site = place::subsets->pick(*site, size);
  if (is_spot_check && !(site && place::admit(*site, size))) return Verdict::none;
  if (!site) return verdict == Verdict::none ? verdict : place::not_chosen;
  if (place::size_filter->awaits(*site)) [[unlikely]]
    place::meet(*site, size);
  return place::chosen(*site);
}

[[gnu::always_inline]] inline Verdict verdict_for(std::size_t size, const Caller& caller) noexcept {
  return is_worth_a_look(size) ? look_at(size, caller) : Verdict::none;
}

[[gnu::noinline]] void* allocate_by_site(std::size_t size, std::size_t alignment, bool zeroed,
                                         auto forward, Caller caller) noexcept {
  const Verdict verdict = look_at(size, caller);
  if (!place::is_chosen(verdict)) return forward();
  const place::SiteIndex site = place::site_of(verdict);
  void* const served = is_loader(caller) ? nullptr : place::serve(site, {size, alignment, zeroed});
  return served != nullptr ? served : place::place(site, forward(), size);
}

[[gnu::always_inline]] inline void* allocate(Request request, Caller caller,
                                             auto forward) noexcept {
  if (!is_worth_a_look(request.size)) [[likely]]
    return forward();
  return allocate_by_site(request.size, request.alignment, request.zeroed, forward, caller);
}

[[gnu::always_inline]] inline void* resize(void* block, std::size_t size, Caller caller) noexcept {
  const Verdict verdict = is_loader(caller) ? place::not_chosen : verdict_for(size, caller);
  if (place::is_packed(block)) [[unlikely]]
    return place::resize_packed(block, size, verdict);
  if (place::is_chosen(verdict) || may_be_ours(block)) [[unlikely]]
    return place::resize(block, size, verdict);
  return next.realloc(block, size);
}

inline void release(void* block) noexcept {
  if (place::is_packed(block)) [[unlikely]]
    return place::release_packed(block);
  if (may_be_ours(block)) [[unlikely]]
    return place::release(block);
  next.free(block);
}

inline std::size_t usable_size(void* block) noexcept {
  if (place::is_packed(block)) return place::Span::of(block).block_size();
  return may_be_ours(block) ? place::usable_size(block) : next.malloc_usable_size(block);
}

inline bool follows_threads() noexcept { return place::places_stacks; }

inline void acquired(void* block, std::size_t size, Caller caller) noexcept {
  const Verdict verdict = verdict_for(size, caller);
  if (place::is_chosen(verdict)) place::bind(place::site_of(verdict), block, size);
}

inline void kept(void* /*block*/) noexcept {}

inline void releasing(void* block, bool /*for_resize*/) noexcept {
  if (may_be_ours(block)) place::unbind(block);
}

inline void replacing(Range range) noexcept {
  place::leave_files(reinterpret_cast<void*>(range.start), range.size);
}

inline void missed_mapping(Range range, bool moves) noexcept {
  place::note_missed_mapping({range.start, range.start + range.size}, moves);
}

inline bool keeps_books() noexcept { return place::books != nullptr && !busy; }

inline void mapped(ObjectKind kind, Range range, Caller caller, bool at_chosen_address) noexcept {
  if (!keeps_books()) return;
  const bool may_be_chosen = place::places_mappings && kind != ObjectKind::file;
  place::note_mapped(range, may_be_chosen ? verdict_on(caller, {ObjectKind::mmap}) : Verdict::none,
                     may_be_chosen && at_chosen_address);
}

inline void unmapping(Range range) noexcept {
  if (keeps_books()) place::note_unmapping(range);
}

// The lock is held throughout, or another thread could evict a part of the mapping, or be given its
// old addresses before they are off the books.
struct Remap {
  bool locked = false;
  std::optional<place::Ledgers::Moving> old;
};

inline Remap remapping(Range range) noexcept {
  if (!keeps_books()) return {};
  lock();
  return {true, place::begin_remap(range)};
}

inline void remapped(const Remap& remap, Range old, Range range) noexcept {
  if (!remap.locked) return;
  place::end_remap(remap.old, old, range);
  unlock();
}

}  // namespace tierwise::preload::observer
