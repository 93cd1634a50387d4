#include "preload/exclusive.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <cstdint>

#include "base/clock.h"

namespace tierwise::preload {
namespace {

// A signal handler may ask for the lock between any two instructions, so one word says both that
// it is held and by whom. A recursive mutex would not do: it remembers a thread id, which fork
// changes.
constinit std::atomic<std::uintptr_t> owner = 0;
constinit std::atomic<std::uint32_t> turns = 0;  // written by the owner
constexpr std::uintptr_t has_waiters = 1;
static_assert(std::endian::native == std::endian::little, "the futex is the word's low half");

[[gnu::tls_model("initial-exec")]] constinit thread_local std::uint16_t retaken = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool was_busy = false;

std::uintptr_t self() { return reinterpret_cast<std::uintptr_t>(&retaken); }

bool try_acquire() {
  std::uintptr_t nobody = 0;
  return owner.compare_exchange_strong(nobody, self(), std::memory_order_acquire);
}

// False if the deadline passed.
[[gnu::cold]] bool wait_and_acquire(const timespec* deadline) {
  const KeepErrno keep;
  for (;;) {
    std::uintptr_t seen = owner.load();
    const std::uintptr_t wanted = (seen != 0 ? seen : self()) | has_waiters;
    if (!owner.compare_exchange_strong(seen, wanted)) continue;
    if (seen == 0) return true;
    if (syscall(SYS_futex, &owner, FUTEX_WAIT_BITSET_PRIVATE, static_cast<std::uint32_t>(wanted),
                deadline, nullptr, FUTEX_BITSET_MATCH_ANY) != 0 &&
        errno == ETIMEDOUT) {
      return false;
    }
  }
}

void release() {
  turns.store(turns.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  if ((owner.exchange(0, std::memory_order_release) & has_waiters) == 0) return;
  const KeepErrno keep;
  syscall(SYS_futex, &owner, FUTEX_WAKE_PRIVATE, 1);
}

}  // namespace

void lock() noexcept {
  const bool found_busy = busy;
  busy = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (holds_lock()) {
    ++retaken;
    return;
  }
  if (!try_acquire()) wait_and_acquire(nullptr);
  was_busy = found_busy;
}

void unlock() noexcept {
  if (retaken != 0) {
    --retaken;
    return;
  }
  const bool found_busy = was_busy;
  release();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  busy = found_busy;
}

bool lock_is_stuck() noexcept {
  if (busy) return false;
  const Busy probing;
  // A lock that changes hands is only in demand.
  for (bool acquired = try_acquire(); !acquired;) {
    const std::uint32_t turn = turns;
    const timespec deadline = to_timespec(now() + (200 * millisecond));
    acquired = wait_and_acquire(&deadline);
    if (!acquired && turns == turn) return true;
  }
  release();
  return false;
}

bool holds_lock() noexcept {
  return (owner.load(std::memory_order_relaxed) & ~has_waiters) == self();
}

bool lock_is_nested() noexcept { return retaken != 0 || was_busy; }

}  // namespace tierwise::preload
