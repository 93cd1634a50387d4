// The sampling events on one thread. They share a ring, so locked memory does not grow with them.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/unique_fd.h"
#include "sampling/perf_record.h"
#include "sampling/perf_ring.h"
#include "sampling/recipe.h"

namespace tierwise::sampling {

// The bare system call, for any CPU: on failure the descriptor is empty and errno is set.
UniqueFd open_perf_event(perf_event_attr attributes, pid_t thread, int leader = -1);

// An event that does nothing, in user mode.
perf_event_attr idle_event();

// Whether we may open such an event; if not, errno is set. Takes microseconds.
bool is_permitted(const perf_event_attr& attributes);

class PerfEvents {
 public:
  // Both are the thread's CPU time, in the kernel too, since the event was opened.
  struct Times {
    Nanoseconds enabled = 0;
    Nanoseconds running = 0;  // while it had a counter
  };
  // `event` counts the calls of add().
  using Visitor = std::function<void(std::size_t event, const PerfSample& sample)>;

  explicit PerfEvents(pid_t thread) : thread_(thread) {}

  // Asks also for what every source needs: thread, time on CLOCK_MONOTONIC, and notice of exec and
  // of losses. Sampling starts at once. Throws std::system_error.
  void add(const Event& event, std::uint64_t period);

  // Visits the samples since the last call, up to an exec, and returns how many were lost.
  std::uint64_t drain(const Visitor& visit);

  // Starts a whole new period.
  bool set_period(std::size_t event, std::uint64_t period);

  // Sends the thread this signal with each sample. Throws std::system_error.
  void signal_each_sample(int signal);

  // This interrupts the thread.
  [[nodiscard]] Times times(std::size_t event) const { return read_counts(events_[event]).times; }
  [[nodiscard]] std::size_t capacity() const;  // in samples, at least
  [[nodiscard]] bool saw_exec() const { return saw_exec_; }

 private:
  struct Opened {
    UniqueFd leader;
    UniqueFd fd;
    std::uint64_t id = 0;
  };
  struct Counts {
    std::uint64_t value = 0;
    Times times;
    std::uint64_t lost = 0;
  };
  static Counts read_counts(const Opened& event);
  UniqueFd open_into_ring(perf_event_attr& attributes, int leader);

  pid_t thread_;
  perf_event_attr layout_{};
  std::vector<Opened> events_;
  std::optional<PerfRing> ring_;
  int ring_owner_ = -1;
  Throttling throttling_;
  std::uint64_t lost_in_records_ = 0;
  std::uint64_t lost_reported_ = 0;
  bool saw_exec_ = false;
};

}  // namespace tierwise::sampling
