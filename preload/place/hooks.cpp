// Hooks that libtrace.so lacks.
#include <sys/mman.h>

#include "preload/hooks/hook.h"
#include "preload/place/filed.h"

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
  return place::advise_files(address, size, advice) ? 0 : next.madvise(address, size, advice);
}

// Forked workers leave this way. So do signal handlers, and children that share our memory.
TIERWISE_HOOK void _exit(int status) {
  prepare();
  if (observer::keeps_books() && place::books->statistics.are_written() && !lock_is_stuck()) {
    place::keep_books([](const place::Ledgers&) {
      place::count_cached_requests();
      place::books->statistics.finish();
    });
  }
  next.exit_at_once(status);
  __builtin_unreachable();
}

}  // namespace tierwise::preload
