// The memory that a traced process shares with tierwised. A process can die at any instruction, so
// events go straight into memory that outlives it.
//
// The file holds a Control and then a Lane for each thread. The process maps it through a
// description that holds an flock, so the lock falls exactly when the process exits or execs.
//
// Invariant: the words of a ring from `tail` to `head` are whole events, in time order.
// Hooks include this. The daemon trusts nothing that it reads here.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdint>

#include "base/clock.h"
#include "base/size.h"
#include "trace/ids.h"
#include "trace/stamp.h"

namespace tierwise::channel {

// An event is a stamp, then `argument << 8 | kind`, then what its kind says.
enum class Kind : std::uint8_t {
  allocated,  // the argument is an address; the size and the site follow
  freed,      // the argument of these three is an address
  resizing,
  resize_failed,
  unmapped,  // the argument of these two is an address; the size follows
  remapping,
  remapped,  // the argument is the old address; the new one and the size follow
  hooks_bypassed,
  module_unloaded,  // the argument is its id
  // The argument of these is the size in bytes of the message that follows.
  module_loaded,
  site,
  tally,
};

inline constexpr std::uint32_t short_event_words = 2;

constexpr std::uint32_t words_in(std::uint64_t bytes) {
  return static_cast<std::uint32_t>((bytes + 7) / 8);
}

// Not bool, which is undefined unless it is 0 or 1: a stray write can leave any byte here.
using Flag = std::uint8_t;

// Messages are sent without the unused end of their last member.
struct ModuleMessage {
  ModuleId id;
  std::uint64_t bias;
  std::uint64_t start;
  std::uint64_t end;
  std::array<char, 41> build_id;
  std::array<char, PATH_MAX> path;
};

struct SiteMessage {
  SiteId id;
  ObjectKind kind;
  Flag whole_is_complete;
  std::uint32_t frame_count;
  std::uint32_t whole_count;  // frames of its trace::WholeStack, which follow its own
  std::array<Frame, 2 * std::size_t{max_frames}> frames;
};

// Blocks below this size may be thinned: see preload/trace/recorder.h.
inline constexpr std::uint64_t small_block_limit = 4 * KiB;

// What one thread knows of a site's small blocks.
struct Tally {
  SiteId site;
  std::uint16_t credit;  // high while they are freed at once
  std::uint16_t max_size;
  std::uint64_t thinned;
};

struct YoungBlock {
  std::uint64_t address;  // zero for none
  SiteId site;
  std::uint16_t size;
  Flag recorded;
};

using Futex = std::atomic<std::uint32_t>;

inline void wait_while(const Futex& futex, std::uint32_t value, Nanoseconds at_most) noexcept {
  const timespec timeout = to_timespec(at_most);
  syscall(SYS_futex, &futex, FUTEX_WAIT, value, &timeout);
}

inline void wake(Futex& futex) noexcept { syscall(SYS_futex, &futex, FUTEX_WAKE, INT_MAX); }

inline constexpr std::size_t largest_page = 64 * KiB;
inline constexpr std::uint32_t ring_words = 32 * KiB;
inline constexpr std::uint32_t max_lanes = 4096;

// What a thread's signal handler saw, with the `signal` source.
struct OwnSample {
  Nanoseconds time;
  Nanoseconds weight;
  pid_t thread;
  std::uint64_t instruction;
  std::array<std::uint64_t, 16> registers;
};

// Apart from the events, as the handler may have interrupted the writing of one.
struct SampleRing {
  std::atomic<std::uint32_t> head;
  std::atomic<std::uint32_t> tail;
  std::atomic<std::uint32_t> lost;
  std::array<OwnSample, 256> samples;
};

struct Lane {
  // Counts of words, which wrap. Each is stored with release, and loaded by the other side with
  // acquire.
  alignas(128) Futex head;
  alignas(128) Futex tail;
  std::atomic<Flag> writer_waits;
  // The daemon reads these two only when the process ends.
  alignas(128) std::array<Tally, 1024> tallies;
  std::array<YoungBlock, 256> nursery;
  std::array<std::uint64_t, ring_words> ring;
  SampleRing own_samples;
};

// What the daemon has done with the trace.
enum Outcome : std::uint32_t { writing, written, failed };

struct Control {
  Futex doorbell;
  Futex outcome;
  std::atomic<std::uint32_t> lanes_used;
  std::atomic<std::uint32_t> threads_started;
  std::atomic<Flag> ring_for_threads;  // otherwise the daemon will look soon anyway
  std::atomic<Flag> exiting;
  alignas(128) std::atomic<std::uint64_t> lost_events;
  std::atomic<std::uint32_t> untraced_forks;  // of any process of its family
  std::array<char, 1024> failure;             // set before the outcome is `failed`

  void ring() noexcept {
    if (doorbell.exchange(1) == 0) wake(doorbell);
  }
};

inline constexpr std::size_t lane_spacing = round_up(sizeof(Lane), largest_page);

constexpr std::size_t lane_offset(std::size_t index) {
  return largest_page + (index * lane_spacing);
}

}  // namespace tierwise::channel
