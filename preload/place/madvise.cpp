// The one hook that libtrace.so lacks. It only listens.
#include <sys/mman.h>

#include "preload/hooks/hook.h"

namespace tierwise::preload {

TIERWISE_HOOK int madvise(void* address, std::size_t size, int advice) noexcept {
  prepare();
  const bool wants = advice == MADV_HUGEPAGE;
  // Noted first, or another thread's eviction could come in between.
  if ((wants || advice == MADV_NOHUGEPAGE) && observer::keeps_books() && !lock_is_stuck()) {
    const place::Block advised{reinterpret_cast<std::uintptr_t>(address), size};
    place::keep_books([&](const place::Ledgers&) {
      place::books->programs_advice.note(place::pages_of(advised.bytes()), wants);
    });
  }
  return next.madvise(address, size, advice);
}

}  // namespace tierwise::preload
