#include "preload/place/filed.h"

#include <sys/single_threaded.h>

#include <bit>
#include <cstring>

#include "base/own_pages.h"
#include "preload/blocked_signals.h"
#include "preload/place/books.h"
#include "preload/place/placer.h"

namespace tierwise::place {
namespace {

// Books that are no longer sound must not keep a child from its data.
void for_each_folder(auto change) {
  const preload::BlockedSignals blocked;
  const preload::Exclusive exclusive;
  for (const OpenTier& tier : books->tiers) {
    if (tier.files != nullptr) change(*tier.files);
  }
}

void unmap(Range range) {
  if (!range.empty()) syscall(SYS_munmap, range.begin, range.size());
}

// Whether the tiers before the first of files lack room for the block.
bool reaches_files(Way way, SiteIndex site, std::uint64_t size) {
  for (TierIndex tier = way.first; tier < way.end; ++tier) {
    const Ledger& ledger = books->ledgers.of(tier);
    if (books->tiers[tier].files != nullptr) return ledger.has_room_for(site);
    if (ledger.shares().available(site) >= size) return false;
  }
  return false;
}

Range map_aligned(std::size_t size, std::size_t alignment) {
  const std::uint64_t length = round_up(size, page_size());
  const std::uint64_t padded = length + alignment - page_size();
  const auto start = reinterpret_cast<std::uintptr_t>(map_own(padded));
  if (start == 0) return {};
  const std::uintptr_t begin = round_up(start, alignment);
  unmap({start, begin});
  unmap({begin + length, start + padded});
  return {begin, begin + length};
}

// True if the pages were zeroed in their file instead.
bool dissolve(void* address, std::size_t size, bool discards) {
  const auto begin = reinterpret_cast<std::uintptr_t>(address);
  if (!has_files || begin % page_size() != 0 || size > PTRDIFF_MAX) return false;
  if (preload::busy || preload::lock_is_stuck()) return false;
  const Range pages = pages_of({begin, begin + size});
  bool zeroed = false;
  for_each_folder([&](backends::FilePages& files) {
    if (discards && files.has_no_hole_for(pages)) {
      std::memset(address, 0, pages.size());
      zeroed = true;
      return;
    }
    try {
      files.dissolve(pages, /*keep_contents=*/!discards);
    } catch (const std::bad_alloc&) {
      preload::warn("no memory is left to take pages out of their file; raise ulimit -v");
    }
  });
  return zeroed;
}

}  // namespace

void* serve_filed(SiteIndex site, preload::Request request) noexcept {
  const std::size_t size = request.size;
  // What a wrong request means is for the program's allocator to say.
  if (size < backends::smallest_filed_block ||
      std::max(size, request.alignment) > PTRDIFF_MAX / 2 ||
      (request.alignment != 0 && !std::has_single_bit(request.alignment))) {
    return nullptr;
  }
  void* block = nullptr;
  keep_books([&](Ledgers& ledgers) {
    const Route& route = ledgers.route(site);
    if (books->served.size() >= max_ranges ||
        (!reaches_files(route.way, site, size) && !reaches_files(route.rest, site, size))) {
      return;
    }
    const Range pages = map_aligned(size, std::max(request.alignment, page_size()));
    if (pages.empty()) return;
    books->served.emplace(reinterpret_cast<void*>(pages.begin), Served{size, site});
    our_blocks.add(pages.begin);
    block = reinterpret_cast<void*>(pages.begin);

    const preload::BlockedSignals blocked;
    ledgers.forget_range(pages);  // the allocator unmaps without telling us
    for_each_folder([&](backends::FilePages& files) { files.offer(pages); });
    books->statistics.count(site, size, ledgers.place(site, {pages.begin, size}));
    for_each_folder([](backends::FilePages& files) { files.offer({}); });
  });
  return block;
}

void release_filed(void* block, std::size_t size) noexcept {
  const Range pages = pages_of(Block{reinterpret_cast<std::uintptr_t>(block), size}.bytes());
  keep_books([&](Ledgers& ledgers) { ledgers.forget_range(pages); });
  for_each_folder([&](backends::FilePages& files) { files.forget(pages); });
  unmap(pages);
}

void leave_files(void* address, std::size_t size) noexcept {
  dissolve(address, size, /*discards=*/false);
}

bool advise_files(void* address, std::size_t size, int advice) noexcept {
  // Older headers lack these.
  constexpr int dontneed_locked = 24;
  constexpr int guard_install = 102;
  constexpr std::array discarding{MADV_DONTNEED, MADV_FREE, dontneed_locked};
  constexpr std::array others{MADV_REMOVE, MADV_DONTFORK, MADV_DOFORK, MADV_WIPEONFORK,
                              guard_install};
  const bool discards = std::ranges::count(discarding, advice) != 0;
  return (discards || std::ranges::count(others, advice) != 0) && dissolve(address, size, discards);
}

void freeze_files() noexcept {
  if (has_files) for_each_folder([](backends::FilePages& files) { files.freeze(); });
}

// Another thread's writes would be lost during the copy.
void thaw_files() noexcept {
  if (has_files && __libc_single_threaded != 0)
    for_each_folder([](backends::FilePages& files) { files.thaw(); });
}

}  // namespace tierwise::place
