// One thread's open regions. Only the innermost has its clock and its events running.
#pragma once

#include "base/clock.h"
#include "compiler-pass/abi.h"
#include "compiler-pass/runtime/entry_points.h"
#include "compiler-pass/runtime/events.h"

namespace tierwise::regions {

struct Thread;

struct KnownCounters {
  Slot slot;
  KnownCounters* next;
};

// The process's own side of a NodeRecord.
struct Node {
  Lookup lookup;  // first: instrumented code hands it back
  std::array<KnownCounters*, slot_count> counters;
  std::uint64_t region;  // for a worker, that of its parent
  bool is_worker;
  std::uint64_t until_counted;  // executions
  std::uint64_t offset;
  Tally* tally;
  Thread* thread;
  Node* parent;
  Node* children;  // in the same thread
  Node* sibling;
};

// Outside counted code. Its slots stay empty.
extern Lookup idle_lookup;

// Starts as zeroed memory.
struct Thread {
  struct Frame {
    Node* node;  // null in the bottom frame
    bool is_counted;
    std::uint64_t absorbed;  // entries that made no frame: recursive ones, and those that failed
  };

  static constexpr unsigned max_depth = 64;

  std::array<Frame, max_depth + 1> frames;
  unsigned depth;
  Node* outermost;
  Node* workers;
  AddressRange stack;
  Events events;
  ThreadRecord* record;
  std::uint64_t offset;
  Thread* next;
  bool has_ended;

  Frame& top() { return frames[depth]; }

  void start_clock() {
    const Frame& frame = top();
    __tierwise_lookup = frame.is_counted ? &frame.node->lookup : &idle_lookup;
    if (frame.node == nullptr) return;
    if (events.is_open() && !events.start()) lose_events();
    Tally& tally = *frame.node->tally;
    tally.running_mode = frame.is_counted ? 1 : 0;
    tally.running_since = now();
    if (tally.first == 0) tally.first = tally.running_since;
  }

  void stop_clock() {
    if (top().node == nullptr) return;
    Tally& tally = *top().node->tally;
    tally.last = now();
    Tally::Mode& mode = tally.modes[tally.running_mode];
    const Nanoseconds since = tally.running_since;
    tally.running_since = 0;
    mode.time += tally.last - since;
    ++mode.spans;
    if (events.is_open() && !events.stop(tally.events)) lose_events();
  }

  static void lose_events();
};

struct ThreadLocals {
  Thread* thread;
  bool is_busy;  // markers in a signal handler, or in a malloc that we call, then do nothing
};

[[gnu::tls_model("initial-exec")]] extern __thread ThreadLocals locals;

struct Settings {
  bool is_on;
  bool counts_whole_program;
  std::uint64_t period;
};

extern Settings settings;

// Sets locals.thread, unless that fails or counting is off.
void adopt_thread();

}  // namespace tierwise::regions
