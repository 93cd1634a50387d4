// One run of a kernel in a process of its own, sampled from outside as the daemon would.
#pragma once

#include <string>
#include <vector>

#include "kernel-bench/samplers/instrument.h"

namespace tierwise::bench {

enum class Watch : std::uint8_t {
  not_at_all,
  quietly,
  with_signals,
  by_tracer,  // under libtrace.so, at its own rate
};

struct Trial {
  Workload workload;
  Watch watch = Watch::quietly;
  std::uint64_t period = 0;
  std::size_t events = 1;  // on each thread
  bool in_kernel_too = false;
};

struct Seen {
  trace::Sample sample;              // decoded
  std::uint64_t interrupted_at = 0;  // a trace does not say
  bool in_user_mode = true;
};

struct EventTally {
  double samples = 0;  // in user mode
  double scale = 1;    // what the tracer would make up for multiplexing with
};

// It holds only what happened while the kernel ran.
struct Observation {
  Truth truth;
  std::vector<Seen> samples;
  std::vector<EventTally> events;  // over all threads
  std::uint64_t lost = 0;
  std::uint64_t reference_count = 0;
  std::uint64_t buffer_bytes = 0;
};

// `program` is kernel-bench. Throws Error.
Observation observe(const std::string& program, const Instrument& instrument, const Trial& trial);

}  // namespace tierwise::bench
