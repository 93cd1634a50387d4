#include "preload/trace/recording.h"

#include <sys/mman.h>

#include <csignal>
#include <utility>

#include "base/own_pages.h"
#include "preload/exclusive.h"
#include "preload/family.h"
#include "preload/trace/catalog.h"
#include "preload/trace/daemon_link.h"
#include "preload/trace/signal_sampler.h"
#include "preload/warn.h"

namespace tierwise::preload {
namespace {

using channel::Lane;

struct Recording {
  Link link;
  Nanoseconds start_time;
  std::uint32_t lanes_used;
  std::uint32_t next_to_probe;
  std::uint32_t lanes_at_last_search;  // of all of them, in vain
  std::array<ThreadLog, channel::max_lanes> logs;
  std::array<SignalSampler, channel::max_lanes> samplers;
};

constinit Recording* recording = nullptr;
constinit std::atomic<bool> enabled = false;  // once false again, for this process and its forks
constinit Nanoseconds fork_time = 0;
constinit ThreadLog log_at_fork{};

// They could not tell the daemon, so a relative does.
void report_untraced_forks() {
  if (!enabled || recording->link.control == nullptr) return;
  recording->link.control->untraced_forks += family().untraced_forks.exchange(0);
}

void begin(Nanoseconds forked_at) {
  enabled = false;
  const std::optional<Link> link = join_run(forked_at);
  if (!link) return;
  // A new one, because this thread's `current_log` may still point into the parent's.
  recording = static_cast<Recording*>(map_own(sizeof(Recording)));
  if (recording == nullptr) return warn_once("not tracing: no memory is left; raise ulimit -v");
  madvise(recording, sizeof(Recording), MADV_WIPEONFORK);
  recording->link = *link;
  recording->start_time = now();
  enabled = true;
  if (ThreadLog* const log = open_thread_log()) begin_catalog(*log);
}

// A thread keeps its lane until it is really gone, so it can allocate in any destructor.
// A search in vain is repeated only after an eighth more lanes, so starting threads takes linear
// time, and there are at most that many more lanes than threads.
ThreadLog* log_of_ended_thread(bool is_last_resort) {
  const std::uint32_t lanes = recording->lanes_used;
  if (!is_last_resort && lanes < recording->lanes_at_last_search * 9 / 8) return nullptr;
  const pid_t process = getpid();
  for (std::uint32_t probes = lanes; probes > 0; --probes) {
    ThreadLog& log = recording->logs[recording->next_to_probe];
    if (syscall(SYS_tgkill, process, log.owner, 0) != 0 && errno == ESRCH) return &log;
    recording->next_to_probe = (recording->next_to_probe + 1) % lanes;
  }
  recording->lanes_at_last_search = lanes;
  return nullptr;
}

// We keep no descriptor. But mremap from size zero maps the same file again, at any length.
Lane* map_lane(std::uint32_t index) {
  if (index < first_lanes) {
    auto* const start = reinterpret_cast<char*>(recording->link.control);
    return reinterpret_cast<Lane*>(start + channel::lane_offset(index));
  }
  constexpr std::size_t overlap = channel::largest_page;
  const char* const previous_end =
      reinterpret_cast<const char*>(recording->logs[index - 1].lane) + channel::lane_spacing;
  const long mapping = syscall(SYS_mremap, previous_end - overlap, 0L,
                               overlap + channel::lane_spacing, MREMAP_MAYMOVE);
  return mapping != -1 ? reinterpret_cast<Lane*>(mapping + overlap) : nullptr;
}

ThreadLog* new_log() {
  const std::uint32_t index = recording->lanes_used;
  Lane* const lane = index < recording->link.lanes ? map_lane(index) : nullptr;
  if (lane == nullptr) return nullptr;
  const Link& link = recording->link;
  link.control->lanes_used.store(++recording->lanes_used);
  return &(recording->logs[index] = {.lane = lane, .control = link.control, .clock = link.clock});
}

// A signal handler forked while its thread was writing an event. If it returns, the writing goes
// on, so it needs memory to write to. Such a child is not traced.
void let_interrupted_hook_finish() {
  enabled = false;
  if (log_at_fork.lane == nullptr) return;
  const auto replace = [](auto* shared) {
    syscall(SYS_mmap, shared, sizeof *shared, PROT_READ | PROT_WRITE,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0L);
  };
  replace(log_at_fork.lane);
  replace(log_at_fork.control);
  recording->link.control = log_at_fork.control;
  *std::exchange(current_log, &no_log) = log_at_fork;
}

void take_over(ThreadLog& log) {
  log.owner = static_cast<pid_t>(syscall(SYS_gettid));
  if (!recording->link.sample_yourself) return;
  SignalSampler& sampler =
      recording->samplers[static_cast<std::size_t>(&log - recording->logs.data())];
  if (!sampler.start(log.lane->own_samples, log.owner, now() - recording->start_time)) {
    warn_once("some threads are not sampled, as they cannot have a timer; raise ulimit -i");
  }
}

}  // namespace

ThreadLog* open_thread_log() noexcept {
  if (!enabled) return nullptr;
  static constinit thread_local const Recording* refused_by = nullptr;
  if (refused_by != recording || recording->link.control == nullptr) {
    const Exclusive exclusive;
    if (recording->link.control == nullptr) {
      begin(now());  // forked without handlers
      if (!enabled) ++family().untraced_forks;
      return thread_log();
    }
    ThreadLog* log = log_of_ended_thread(/*is_last_resort=*/false);
    if (log == nullptr) log = new_log();
    if (log == nullptr) log = log_of_ended_thread(/*is_last_resort=*/true);
    if (log != nullptr) {
      take_over(*log);
      return current_log = log;
    }
    refused_by = recording;
    warn_once(
        "the trace will miss some threads' allocations: more than 4096 threads, or no room for "
        "their buffers; use fewer threads, or raise ulimit -v and -f");
  }
  recording->link.control->lost_events.fetch_add(1, std::memory_order_relaxed);
  return nullptr;
}

bool is_recording() noexcept { return enabled; }

bool still_recording() noexcept {
  if (!enabled) return false;
  const channel::Control& control = *recording->link.control;
  const std::uint32_t outcome = control.outcome.load(std::memory_order_acquire);
  if (outcome == channel::failed) {
    warn_once("%s", control.failure.data());
    enabled = false;
  }
  return outcome == channel::writing;
}

void report_stall() noexcept {
  const Exclusive exclusive;
  if (!still_recording()) return;
  if (daemon_may_live()) {
    return warn_once(
        "tierwised is not keeping up, so the trace has gaps; check that it is not "
        "stopped and that its disk is not stalled, then record again");
  }
  enabled = false;
  warn_once(
      "tierwised has died, so the trace ends early; look for the cause in dmesg, then record "
      "again");
}

// With the lock, the call is our own. Without, a signal handler interrupted a hook or jumped out.
void note_skipped_event() noexcept {
  if (current_log->lane == nullptr || holds_lock()) return;
  current_log->control->lost_events.fetch_add(1, std::memory_order_relaxed);
}

bool start_recording() noexcept {
  begin(0);
  return enabled;
}

void prepare_to_fork() noexcept {
  report_untraced_forks();
  fork_time = now();
  log_at_fork = *current_log;
}

void restart_in_child() noexcept {
  if (lock_is_nested()) {
    let_interrupted_hook_finish();
  } else if (recording != nullptr) {
    current_log = &no_log;
    // Nothing points into it now, as the other threads are gone.
    syscall(SYS_munmap, std::exchange(recording, nullptr), sizeof(Recording));
    if (enabled) begin(fork_time);
  }
  if (!enabled) ++family().untraced_forks;
}

// Containers and batch systems kill stragglers, so the trace must be written before we leave.
void finish_recording() noexcept {
  if (!enabled || recording->link.control == nullptr) return;
  channel::Control& control = *recording->link.control;
  report_untraced_forks();
  control.exiting.store(true);
  control.ring();
  const Nanoseconds deadline = now() + (2 * second);
  while (still_recording()) {
    channel::wait_while(control.outcome, channel::writing, 20 * millisecond);
    if (now() >= deadline || (still_recording() && !daemon_may_live())) return report_stall();
  }
}

}  // namespace tierwise::preload
