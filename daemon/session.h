// Records one process image, from its hello until it exits, execs or is killed.
#pragma once

#include <atomic>
#include <memory>

#include "daemon/run.h"
#include "daemon/shared_memory.h"
#include "daemon/transcriber.h"

namespace tierwise::daemon {

// What to tell the user of a failure that is no Error. Saying so must need no memory.
inline constexpr const char* out_of_resources =
    "tierwised has run out of threads or memory; raise the hard limits of ulimit -u and -v";

class Session {
 public:
  // Creates the trace. Throws Error.
  Session(Run& run, pid_t pid, const channel::Hello& hello);

  [[nodiscard]] const std::string& trace_name() const { return trace_name_; }
  SharedMemory& memory() { return memory_; }

  // Runs on a thread of its own until the trace is closed.
  void record();

  // Returns when the process is gone: true if it left through exit().
  bool await_departure();

 private:
  void record_until_end();
  void drain();
  Nanoseconds follow_threads(Nanoseconds time);
  Nanoseconds keep_trace_current(Nanoseconds time);

  Run& run_;
  pid_t pid_;
  bool is_forked_;
  bool samples_in_process_;
  Nanoseconds start_time_ = now();
  SharedMemory memory_;
  std::unique_ptr<sampling::Sampler> sampler_;
  std::string trace_name_;
  std::unique_ptr<Transcriber> transcriber_;
  std::atomic<bool> departed_ = false;

  std::uint64_t reported_lost_events_ = 0;
  std::uint32_t followed_thread_starts_ = 0;
  bool missed_threads_ = false;
  Nanoseconds last_follow_ = 0;
  Nanoseconds last_flush_ = start_time_;
};

}  // namespace tierwise::daemon
