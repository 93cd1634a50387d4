// Calls that would show that a block lies in a file. Like madvise, only libplace.so hooks them.
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdarg>

#include "preload/hooks/hook.h"
#include "preload/place/filed.h"

namespace tierwise::preload {

// A fork replaces a file's mapping, which would undo this.
TIERWISE_HOOK int mprotect(void* address, std::size_t size, int protection) noexcept {
  prepare();
  place::leave_files(address, size);
  return next.mprotect(address, size, protection);
}

// These two run no fork handlers.
#if __GLIBC_PREREQ(2, 34)
TIERWISE_HOOK pid_t _Fork() noexcept {
  prepare();
  place::freeze_files();
  return next.fork_without_handlers();
}
#endif

TIERWISE_HOOK int clone(int (*routine)(void*), void* stack, int flags, void* argument,
                        ...) noexcept {
  prepare();
  std::va_list rest;
  va_start(rest, argument);
  auto* const parents_id = va_arg(rest, pid_t*);
  void* const thread_data = va_arg(rest, void*);
  auto* const childs_id = va_arg(rest, pid_t*);
  va_end(rest);
  if ((flags & CLONE_VM) == 0) place::freeze_files();
  return next.clone(routine, stack, flags, argument, parents_id, thread_data, childs_id);
}

}  // namespace tierwise::preload
