#include "preload/lifecycle.h"

#include <sys/auxv.h>
#include <unistd.h>

#include <cstdlib>

#include "preload/exclusive.h"
#include "preload/family.h"
#include "preload/modules.h"
#include "preload/next.h"
#include "preload/observer.h"
#include "preload/optional_hooks.h"
#include "preload/warn.h"

// The lock on glibc's list of streams. It is exported, but no longer declared.
extern "C" void _IO_list_lock();
extern "C" void _IO_list_unlock();
extern "C" void _IO_list_resetlock();

namespace tierwise::preload {
namespace {

constinit bool prepared = false;
constinit bool started = false;

// fork takes the streams' lock after this handler. Its holder may be waiting for a stream whose
// holder is in malloc, waiting for our lock; so ours has to come second.
void before_fork() {
  const KeepErrno keep;
  _IO_list_lock();
  lock();
  if (started) observer::before_fork();
}

void after_fork_in_parent() {
  const KeepErrno keep;
  if (started) observer::after_fork_in_parent();
  unlock();
  _IO_list_unlock();
}

void after_fork_in_child() {
  const KeepErrno keep;
  _IO_list_resetlock();
  if (started) observer::after_fork_in_child();
  unlock();
}

// Only the loader runs before the C library has set `environ`, and it holds locks that start-up
// needs. After that it still must not be re-entered from one of its own allocations.
void start_unless_loading(std::uintptr_t caller) {
  if (environ == nullptr && caller != 0) return;
  find_first_modules();
  const Module* const loader = dynamic_loader();
  if (loader != nullptr && loader->holds(caller)) return;

  attended =
      loader != nullptr ? CodeRange{loader->start, loader->end - loader->start} : CodeRange{0, 0};
  settle_optional_hooks();
  // A set-uid program's variables and working directory are its caller's, and not to be trusted.
  if (getauxval(AT_SECURE) != 0) return stop_watching_modules();
  remember_stderr();
  found_family();
  observer::start();
  started = true;
}

[[gnu::constructor]] void start_at_the_latest() {
  if (attended.size == UINTPTR_MAX) attend(0, nullptr);
}

// Other libraries' destructors may still be to come; a handler registered now runs after them.
[[gnu::destructor]] void wait_for_other_destructors() {
  if (!started) return;
  on_exit(
      [](int /*status*/, void* /*argument*/) {
        // exit() from a signal handler may have interrupted us at any point.
        if (busy) return;
        const Exclusive exclusive;
        observer::at_exit();
      },
      nullptr);
}

}  // namespace

void prepare() noexcept {
  if (prepared) return;
  prepared = true;
  const Exclusive exclusive;
  find_next();
  // Registered before anyone else's, these run closest to the fork. So the program's own handlers
  // may allocate, and may wait for threads that do.
  next.register_atfork(before_fork, after_fork_in_parent, after_fork_in_child, nullptr);
}

void attend(std::uintptr_t caller, const void* freed) noexcept {
  if (busy) return;
  prepare();
  const Exclusive exclusive;
  if (freed != nullptr) {
    const Module* const gone = notice_unloading(freed);
    if (gone != nullptr && started) observer::module_unloaded(*gone);
  } else if (started) {
    find_new_modules();
    observer::loader_allocates();
  } else {
    start_unless_loading(caller);
  }
}

}  // namespace tierwise::preload
