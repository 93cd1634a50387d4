#include "preload/place/filed.h"

#include <sys/single_threaded.h>

#include <bit>
#include <cstring>

#include "backends/own_ranges.h"
#include "preload/blocked_signals.h"
#include "preload/place/books.h"
#include "preload/place/placer.h"
#include "preload/place/range_slots.h"

namespace tierwise::place {
namespace {

// So that calls about other memory need not wait for the lock.
constinit RangeSlots<max_ranges> filed_blocks;
constinit std::atomic<unsigned> forks_under_way = 0;

// Books that are no longer sound must not keep a child from its data.
void for_each_folder(auto change) {
  const preload::BlockedSignals blocked;
  const preload::Exclusive exclusive;
  for (const OpenTier& tier : books->tiers) {
    if (tier.files != nullptr) change(*tier.files);
  }
}

// Whether the tiers before the first of files lack room for the block.
bool reaches_files(Way way, SiteIndex site, std::uint64_t size) {
  Ledgers& ledgers = books->ledgers;
  const auto tiers = std::span(books->tiers).subspan(way.first, way.end - way.first);
  if (std::ranges::none_of(tiers, &OpenTier::files)) return false;
  TierIndex tier = way.first;
  for (; books->tiers[tier].files == nullptr; ++tier) {
    if (ledgers.room_in(tier, site, size) == size) return false;
  }
  return ledgers.of(tier).has_room_for(site);
}

// Empty unless they may lie in files.
Range pages_to_dissolve(void* address, std::size_t size) {
  const auto begin = reinterpret_cast<std::uintptr_t>(address);
  if (!has_files || preload::busy || begin % page_size() != 0 || size > PTRDIFF_MAX) return {};
  const Range pages = pages_of({begin, begin + size});
  return filed_blocks.overlap(pages) ? pages : Range{};
}

Range first_filed_in(Range pages) {
  Range first{pages.end, pages.end};
  for_each_folder([&](const backends::FilePages& files) {
    const Range found = files.first_in(pages);
    if (!found.empty() && found.begin < first.begin) first = found;
  });
  return first;
}

// Pages that cannot leave their file are zeroed there. False if the kernel is yet to be asked.
bool discard(Range pages, int advice) {
  const preload::BlockedSignals blocked;
  const preload::Exclusive exclusive;
  for_each_folder([&](backends::FilePages& files) {
    if (!files.has_no_hole_for(pages)) files.dissolve(pages, /*keep_contents=*/false);
  });
  if (first_filed_in(pages).empty()) return false;
  while (!pages.empty()) {
    const Range filed = first_filed_in(pages);
    backends::advise({pages.begin, filed.begin}, advice);
    std::memset(reinterpret_cast<void*>(filed.begin), 0, filed.size());
    pages.begin = filed.end;
  }
  return true;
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
    if (forks_under_way != 0 || books->served.size() >= max_ranges ||
        (!reaches_files(route.way, site, size) && !reaches_files(route.rest, site, size))) {
      return;
    }
    const Range pages = backends::map_aligned(round_up(size, page_size()),
                                              std::max(request.alignment, page_size()));
    if (pages.empty()) return;
    books->served.emplace(reinterpret_cast<void*>(pages.begin), Served{size, site});
    our_blocks.add(pages.begin);
    filed_blocks.add(pages);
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
  {
    const preload::Exclusive exclusive;
    for_each_folder([&](backends::FilePages& files) { files.forget(pages); });
    filed_blocks.erase_if([&](Range filed) { return filed == pages; });
  }
  backends::unmap(pages);
}

void leave_files(void* address, std::size_t size) noexcept {
  const Range pages = pages_to_dissolve(address, size);
  if (pages.empty()) return;
  for_each_folder([&](backends::FilePages& files) {
    files.dissolve(pages, /*keep_contents=*/true);
    if (files.first_in(pages).empty()) return;
    preload::warn(
        "no memory is left to take pages out of their file, so a fork would undo the program's "
        "change to them; raise ulimit -v");
  });
}

bool advise_files(void* address, std::size_t size, int advice) noexcept {
  // Older headers lack these.
  constexpr int dontneed_locked = 24;
  constexpr int guard_install = 102;
  constexpr std::array discarding{MADV_DONTNEED, MADV_FREE, dontneed_locked};
  constexpr std::array others{MADV_REMOVE,     MADV_DONTFORK, MADV_DOFORK,
                              MADV_WIPEONFORK, MADV_DONTDUMP, guard_install};
  if (std::ranges::count(others, advice) != 0) leave_files(address, size);
  if (std::ranges::count(discarding, advice) == 0) return false;
  const Range pages = pages_to_dissolve(address, size);
  return !pages.empty() && discard(pages, advice);
}

void freeze_files() noexcept {
  if (has_files) for_each_folder([](backends::FilePages& files) { files.freeze(); });
}

// Another thread's writes would be lost during the copy.
void thaw_files() noexcept {
  if (has_files && __libc_single_threaded != 0)
    for_each_folder([](backends::FilePages& files) { files.thaw(); });
}

FrozenFiles::FrozenFiles() noexcept {
  ++forks_under_way;
  freeze_files();
}

FrozenFiles::~FrozenFiles() { --forks_under_way; }

}  // namespace tierwise::place
