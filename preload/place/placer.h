// The slow paths: what happens to a block that is planned, or may have been placed. They take the
// lock themselves, call allocators only outside it, and keep errno.
#pragma once

#include <atomic>
#include <cstddef>
#include <optional>

#include "preload/observer.h"
#include "preload/place/address_filter.h"
#include "preload/place/shares.h"

namespace tierwise::place {

// Verdict::none is a stack that the plan does not list.
inline constexpr preload::Verdict not_chosen{1};
constexpr preload::Verdict chosen(SiteIndex site) { return preload::Verdict{site + 2}; }
constexpr bool is_chosen(preload::Verdict verdict) { return verdict > not_chosen; }
constexpr SiteIndex site_of(preload::Verdict verdict) { return raw(verdict) - 2; }

// Nothing passes until start-up has found work to do.
inline constinit std::atomic<std::size_t> smallest_request = SIZE_MAX;
inline constinit bool checks_spots = false;
inline constinit AddressFilter our_blocks;

// Tells the size filter of a site's first request.
void meet(SiteIndex site, std::size_t size) noexcept;
// The same for a request that it shut out. Returns whether such requests pass from now on.
bool admit(SiteIndex site, std::size_t size) noexcept;
// Sets smallest_request and small_requests to what the size filter passes.
void apply_size_filter() noexcept;

// A placed block from our pools, memkind or a file, or null for the program's allocator to serve.
void* serve(SiteIndex site, preload::Request request) noexcept;
// For the block, perhaps null, that the program's allocator then gave. Returns it.
void* place(SiteIndex site, void* block, std::size_t size) noexcept;

// For a block of another allocator, such as OpenMP's.
void bind(SiteIndex site, void* block, std::size_t size) noexcept;
void unbind(void* block) noexcept;

void* resize(void* block, std::size_t size, preload::Verdict verdict) noexcept;
// Unlike the rest, this may be called on a busy thread.
void* resize_packed(void* block, std::size_t size, preload::Verdict verdict) noexcept;
void release(void* block) noexcept;
std::size_t usable_size(void* block) noexcept;

}  // namespace tierwise::place
