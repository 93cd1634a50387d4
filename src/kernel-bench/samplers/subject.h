// The process that is sampled. Like a user's program, it has no sampler of its own.
//
// Its stdin is a socket. It reads a Workload, prepares, and sends a Truth that names its threads
// and objects. Then it waits for a byte, runs, and sends the Truth again, complete.
#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <span>

#include "base/clock.h"
#include "kernel-bench/samplers/kernels.h"

namespace tierwise::bench {

inline constexpr const char* subject_option = "--be-sampled";
inline constexpr unsigned most_sampled_threads = 64;
inline constexpr int sample_signal = SIGPROF;

enum class Kernel : std::uint8_t {
  one_load,
  four_loads,
  chase,
  system_calls,
  mixture,
  long_system_calls,  // in turns with one_load; the kernel's turns are the `part`
  exchange,           // with a word that all threads share, as the `part`; then with its own
};

// What a kernel's loads are made to cause.
enum class Effect : std::uint8_t { cache_miss, page_fault, watched_access };

struct Workload {
  Kernel kernel = Kernel::one_load;
  unsigned ratio = miss_ratios.back();  // of one_load's instructions to its loads
  unsigned shared_percent = 0;
  unsigned threads = 1;
  Effect effect = Effect::cache_miss;
  // Each thread stops at whichever comes first.
  std::uint64_t iterations = 0;
  Nanoseconds cpu_time = 0;
};

struct ThreadTruth {
  pid_t id = 0;
  Cursor cursor;
  std::array<std::uint64_t, 4> watched{};  // for watched_access: every address that is accessed
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  Nanoseconds queued = 0;  // the time in between when others had its CPU
  Nanoseconds cpu_time = 0;
  std::uint64_t iterations = 0;
  Nanoseconds part_cpu_time = 0;
  std::uint64_t part_iterations = 0;
};

struct Truth {
  std::uint64_t bias = 0;  // of the program, as in trace::ModuleLoaded
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  Listing listing{};  // of four_loads or chase
  std::uint64_t signals = 0;
  std::uint64_t peak_resident_bytes = 0;
  unsigned thread_count = 0;
  std::array<ThreadTruth, most_sampled_threads> all_threads{};

  [[nodiscard]] std::span<const ThreadTruth> threads() const {
    return std::span(all_threads).first(thread_count);
  }
};

template <class Message>
bool send_message(int socket, const Message& message) {
  return TEMP_FAILURE_RETRY(send(socket, &message, sizeof message, MSG_NOSIGNAL)) == sizeof message;
}

template <class Message>
bool receive_message(int socket, Message& message) {
  return TEMP_FAILURE_RETRY(recv(socket, &message, sizeof message, 0)) == sizeof message;
}

// The subject's main function.
int be_sampled();

}  // namespace tierwise::bench
