// Calls that would show that a block lies in a file. Like madvise, only libplace.so hooks them.
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdarg>
#include <optional>

#include "preload/hooks/hook.h"
#include "preload/place/filed.h"
#include "preload/readable.h"

namespace tierwise::preload {
namespace {

bool is_fork(long number, long first) {
#ifdef SYS_fork
  if (number == SYS_fork) return true;
#endif
  if (number == SYS_clone) return (first & CLONE_VM) == 0;
  if (number != SYS_clone3) return false;
  const KeepErrno keep;
  return is_readable(first) && (*reinterpret_cast<const long*>(first) & CLONE_VM) == 0;
}

}  // namespace

// A fork replaces a file's mapping, which would undo this.
TIERWISE_HOOK int mprotect(void* address, std::size_t size, int protection) noexcept {
  prepare();
  place::leave_files(address, size);
  return next.mprotect(address, size, protection);
}

// These run no fork handlers.
#if __GLIBC_PREREQ(2, 34)
TIERWISE_HOOK pid_t _Fork() noexcept {
  prepare();
  const place::FrozenFiles frozen;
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
  std::optional<place::FrozenFiles> frozen;
  if ((flags & CLONE_VM) == 0) frozen.emplace();
  return next.clone(routine, stack, flags, argument, parents_id, thread_data, childs_id);
}

// It must stay variadic: a tail call would rewrite the last argument's place on the stack, which
// may be a variable that the caller shares with another thread.
TIERWISE_HOOK long syscall(long number, ...) noexcept {
  if (next.syscall == nullptr) [[unlikely]]
    prepare();
  std::array<long, 6> words{};
  std::va_list rest;
  va_start(rest, number);
  for (long& word : words) word = va_arg(rest, long);
  va_end(rest);
  std::optional<place::FrozenFiles> frozen;
  if (place::has_files && is_fork(number, words[0])) frozen.emplace();
  return next.syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

}  // namespace tierwise::preload
