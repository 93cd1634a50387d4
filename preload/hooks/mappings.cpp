// mmap and its kin. An allocator calls these with its locks held, so they never start the library.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdarg>

#include "base/size.h"
#include "preload/exclusive.h"
#include "preload/hooks/hook.h"

namespace tierwise::preload {
namespace {

// Empty for a range that the kernel will refuse.
Range pages_at(const void* address, std::size_t size) {
  const auto page = static_cast<std::size_t>(getpagesize());
  const auto start = reinterpret_cast<std::uintptr_t>(address);
  const bool valid = start % page == 0 && size <= PTRDIFF_MAX && start <= PTRDIFF_MAX - size;
  return {start, valid ? round_up(size, page) : 0};
}

ObjectKind kind_of(int flags) {
  if ((flags & (MAP_ANONYMOUS | MAP_HUGETLB)) != MAP_ANONYMOUS) return ObjectKind::file;
  return (flags & MAP_SHARED) != 0 ? ObjectKind::shared_mmap : ObjectKind::mmap;
}

// These calls take no lock of their own, so programs make them while other threads are stopped.
bool may_observe(Range pages, bool moves = false) {
  if (!lock_is_stuck()) return true;
  observer::missed_mapping(pages, moves);
  return false;
}

}  // namespace

TIERWISE_HOOK void* mmap(void* address, std::size_t size, int protection, int flags, int fd,
                         off_t offset) noexcept {
  prepare();
  if ((flags & MAP_FIXED) != 0) observer::replacing(pages_at(address, size));
  void* const mapping = next.mmap(address, size, protection, flags, fd, offset);
  if (mapping != MAP_FAILED && may_observe(pages_at(mapping, size))) {
    observer::mapped(kind_of(flags), pages_at(mapping, size), current_caller(), mapping == address);
  }
  return mapping;
}

TIERWISE_HOOK [[gnu::alias("mmap")]] void* mmap64(void*, std::size_t, int, int, int,
                                                  off_t) noexcept;

TIERWISE_HOOK int munmap(void* address, std::size_t size) noexcept {
  prepare();
  const Range pages = pages_at(address, size);
  observer::replacing(pages);
  if (pages.size != 0 && may_observe(pages)) observer::unmapping(pages);
  return next.munmap(address, size);
}

TIERWISE_HOOK void* mremap(void* address, std::size_t size, std::size_t new_size, int flags,
                           ...) noexcept {
  prepare();
  std::va_list rest;
  va_start(rest, flags);
  void* const target =
      (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0 ? va_arg(rest, void*) : nullptr;
  va_end(rest);

  const Range old = pages_at(address, size);
  observer::replacing(old);
  if ((flags & MREMAP_FIXED) != 0) observer::replacing(pages_at(target, new_size));
  if (!may_observe(old, /*moves=*/true)) {
    void* const mapping = next.mremap(address, size, new_size, flags, target);
    if (mapping != MAP_FAILED) observer::missed_mapping(pages_at(mapping, new_size), false);
    return mapping;
  }
  if (old.size == 0 || (flags & MREMAP_DONTUNMAP) != 0) {
    // The old range stays, so the result is a mapping of its own.
    void* const copy = next.mremap(address, size, new_size, flags, target);
    if (copy != MAP_FAILED)
      observer::mapped(ObjectKind::mmap, pages_at(copy, new_size), current_caller(), false);
    return copy;
  }
  const observer::Remap remap = observer::remapping(old);
  void* const mapping = next.mremap(address, size, new_size, flags, target);
  observer::remapped(remap, old, mapping != MAP_FAILED ? pages_at(mapping, new_size) : old);
  return mapping;
}

}  // namespace tierwise::preload
