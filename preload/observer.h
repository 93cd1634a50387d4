// What libtrace.so and libplace.so each implement behind the shared hooks.
//
// Each has an "observer_inline.h" that defines the hot functions:
//
//   void* allocate(Request, Caller, auto forward)  `forward()` makes the program's own call
//   void* resize(void* block, std::size_t, Caller)  realloc; `block` is not null
//   void release(void* block)                       free; `block` may be null
//   std::size_t usable_size(void* block)
//   bool follows_threads()                          whether to call thread_starts()
//
// and, for memory that it can only watch:
//
//   void acquired(void* block, std::size_t, Caller)  from OpenMP's allocators, after the call
//   void releasing(void* block, bool for_resize)     before the call
//   void kept(void* block)                           after a resize that failed
//   void mapped(ObjectKind, Range, Caller, bool at_chosen_address)  replaces what was there
//   void unmapping(Range)
//   Remap remapping(Range)                           before mremap, and after it:
//   void remapped(Remap, Range old, Range now)       the same range again if it failed
//   void missed_mapping(Range, bool moves)           instead of those four, without the lock
//   void replacing(Range)                            first of all, for pages that the call may end
//
// The hot functions run before start() too, and on a thread that is `busy` (see exclusive.h). Then
// they must only forward. They keep errno. Nothing here may throw or be a cancellation point.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "preload/modules.h"
#include "trace/ids.h"

namespace tierwise::preload {

struct Request {
  std::size_t size = 0;
  std::size_t alignment = 0;  // zero for malloc's own; may be invalid, as the program gave it
  bool zeroed = false;
};

// Whole pages.
struct Range {
  std::uintptr_t start = 0;
  std::size_t size = 0;
};

// What a call stack is wanted for.
struct Subject {
  ObjectKind kind = ObjectKind::heap;
  bool minor = false;  // has its own verdicts, which may rest on fewer frames
};

// What a library makes of a call stack.
enum class Verdict : std::uint32_t { none = 0 };

// These run under Exclusive, and the caller restores errno.
namespace observer {

// Once, before main() and before the program has threads, but maybe before our own static
// constructors. It may use dlopen and run_unseen. The modules are known by then.
void start() noexcept;

void module_loaded(const Module& module) noexcept;  // after start()
void module_unloaded(const Module& module) noexcept;

// A walk asks for more frames until the first returns false, then has the second judge them.
// The verdict is remembered, so each is called about once for each call stack.
// A call that an allocator makes for itself is judged as ObjectKind::allocator, without frames.
bool wants_more_frames(Subject subject, std::span<const Frame> frames) noexcept;
Verdict judge(ObjectKind kind, std::span<const Frame> frames) noexcept;

// Before the program's pthread_create, and when the loader allocates, as it does inside any.
void before_thread() noexcept;
void loader_allocates() noexcept;

// On the new thread. `verdict` is on the call that created it. `stack` is empty if the program
// supplied it. There is no call when a thread ends.
void thread_starts(Verdict verdict, Range stack) noexcept;

// A library is about to be opened that will call the C library's allocator directly.
void hooks_will_be_bypassed() noexcept;

void before_fork() noexcept;          // after the program's own fork handlers
void after_fork_in_child() noexcept;  // before them
void after_fork_in_parent() noexcept;

// After all destructors. Other threads may still allocate.
void at_exit() noexcept;

}  // namespace observer
}  // namespace tierwise::preload
