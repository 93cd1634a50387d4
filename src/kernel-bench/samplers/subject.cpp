#include "kernel-bench/samplers/subject.h"

#include <fcntl.h>
#include <link.h>
#include <sys/prctl.h>

#include <atomic>
#include <cstring>
#include <fstream>
#include <latch>
#include <list>
#include <thread>

#include "base/size.h"
#include "base/unique_fd.h"
#include "kernel-bench/host.h"
#include "kernel-bench/mapping.h"

namespace tierwise::bench {
namespace {

constexpr std::uint64_t line_pair = 128;  // which some prefetchers fetch together
// Reading the clock after so many iterations adds under 0.1% to the loads.
constexpr std::uint64_t longest_turn = 65536;
constexpr std::uint64_t warm_up_iterations = 4;

struct alignas(line_pair) Line {
  std::uint64_t word = 0;
};
Line shared_line;
std::atomic<std::uint64_t> signals;

Nanoseconds cpu_time() { return now(CLOCK_THREAD_CPUTIME_ID); }

Nanoseconds time_queued() {
  Nanoseconds running = 0;
  Nanoseconds queued = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running >> queued;
  return queued;
}

std::uint64_t slot_size(const Workload& workload) {
  return workload.effect == Effect::page_fault ? getpagesize() : line_pair;
}

std::uint64_t object_size(const Workload& workload) {
  if (workload.effect == Effect::watched_access) return 4 * line_pair;
  if (workload.effect == Effect::page_fault)
    return std::bit_ceil(4 * (workload.iterations + warm_up_iterations)) * slot_size(workload);
  // These outgrow a core's own caches, so that nearly all their time is spent waiting for a load.
  if (workload.kernel == Kernel::four_loads) return 8 * MiB;
  if (workload.kernel == Kernel::chase) return 16 * MiB;
  return 256 * KiB;  // several times any L1
}

std::uint64_t object_count(const Workload& workload) {
  return workload.kernel == Kernel::four_loads ? 4 : 1;
}

class Worker {
 public:
  Worker(const Workload& workload, ThreadTruth& truth)
      : workload_(workload),
        truth_(truth),
        // A first read maps the page of zeros: a fault that takes no memory.
        memory_(object_count(workload) * object_size(workload),
                workload.effect == Effect::page_fault ? PROT_READ : PROT_READ | PROT_WRITE) {
    memory_.keep_base_pages();
    if (workload.effect != Effect::page_fault) std::memset(memory_.as<char>(), 0, memory_.size());
    Cursor& cursor = truth.cursor;
    cursor = {.slot_size = slot_size(workload), .mask = object_size(workload) - 1};
    for (std::size_t i = 0; i < cursor.objects.size(); ++i) {
      cursor.objects[i] = memory_.address() + (i % object_count(workload) * object_size(workload));
      truth.watched[i] = cursor.objects[i] + (i * cursor.slot_size);
    }
    if (workload.kernel == Kernel::chase)
      link_in_walk_order(memory_, memory_.size(), cursor.slot_size);
    if (workload.kernel == Kernel::exchange)
      truth.watched[1] = reinterpret_cast<std::uintptr_t>(&shared_line);
    if (workload.kernel == Kernel::long_system_calls) {
      zeros_ = UniqueFd(open("/dev/zero", O_RDONLY | O_CLOEXEC));
      buffer_.resize(MiB);
    }
  }

  void run(std::latch& prepared, std::latch& started) {
    truth_.id = gettid();
    measure(warm_up_iterations);  // so that the code and the stack cause no page faults later
    prepared.count_down();
    started.wait();
    measure(workload_.iterations);
  }

 private:
  void measure(std::uint64_t iterations) {
    truth_.iterations = truth_.part_iterations = truth_.part_cpu_time = truth_.cursor.transfers = 0;
    const Nanoseconds queued = time_queued();
    const Nanoseconds start = cpu_time();
    truth_.begin = now();
    do {
      const std::uint64_t turn = std::min(longest_turn, iterations - truth_.iterations);
      take_turn(turn);
      truth_.iterations += turn;
      truth_.cpu_time = cpu_time() - start;
    } while (truth_.iterations < iterations && truth_.cpu_time < workload_.cpu_time);
    truth_.end = now();
    truth_.queued = time_queued() - queued;
  }

  void take_turn(std::uint64_t iterations) {
    const Kernels& kernels = *tierwise_kernels;
    const auto ratio = std::ranges::find(miss_ratios, workload_.ratio) - miss_ratios.begin();
    switch (workload_.kernel) {
      case Kernel::one_load:
        return loop(kernels.one_load.at(ratio), iterations);
      case Kernel::four_loads:
        return loop(kernels.four_loads, iterations);
      case Kernel::chase:
        return loop(kernels.chase, iterations);
      case Kernel::system_calls:
        return loop(kernels.system_calls, iterations);
      case Kernel::mixture:
        return loop(kernels.mixture, iterations);
      case Kernel::long_system_calls:
        loop(kernels.one_load.at(ratio), iterations);
        return stay_in_kernel(iterations);
      case Kernel::exchange:
        return exchange(iterations);
    }
  }

  void loop(Loop* kernel, std::uint64_t iterations) {
    truth_.cursor.iterations = iterations;
    if (iterations != 0) kernel(&truth_.cursor);
  }

  void stay_in_kernel(std::uint64_t iterations) {
    const Nanoseconds start = cpu_time();
    for (std::uint64_t done = 0; done < iterations; done += KiB)
      if (read(zeros_.get(), buffer_.data(), buffer_.size()) < 0) break;
    truth_.part_cpu_time += cpu_time() - start;
  }

  void exchange(std::uint64_t iterations) {
    const std::uint64_t shared = iterations * workload_.shared_percent / 100;
    const Nanoseconds start = cpu_time();
    truth_.cursor.objects[0] = reinterpret_cast<std::uintptr_t>(&shared_line);
    loop(tierwise_kernels->exchange, shared);
    truth_.part_cpu_time += cpu_time() - start;
    truth_.part_iterations += shared;
    truth_.cursor.objects[0] = memory_.address();
    loop(tierwise_kernels->exchange, iterations - shared);
  }

  const Workload& workload_;
  ThreadTruth& truth_;
  Mapping memory_;
  UniqueFd zeros_;
  std::vector<char> buffer_;
};

int describe_program(dl_phdr_info* program, std::size_t /*size*/, void* result) {
  Truth& truth = *static_cast<Truth*>(result);
  truth.bias = program->dlpi_addr;
  truth.start = UINT64_MAX;
  for (const auto& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    truth.start = std::min(truth.start, truth.bias + segment.p_vaddr);
    truth.end = std::max(truth.end, truth.bias + segment.p_vaddr + segment.p_memsz);
  }
  return 1;
}

void count_signals() {
  std::signal(sample_signal, [](int /*signal*/) { ++signals; });
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace

int be_sampled() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  Workload workload;
  if (!receive_message(STDIN_FILENO, workload)) return 1;
  count_signals();
  Truth truth{.listing = workload.kernel == Kernel::chase ? *tierwise_kernels->chase_listing
                                                          : *tierwise_kernels->four_loads_listing,
              .thread_count = workload.threads};
  dl_iterate_phdr(describe_program, &truth);

  std::list<Worker> workers;
  for (unsigned i = 0; i < workload.threads; ++i)
    workers.emplace_back(workload, truth.all_threads.at(i));
  std::latch prepared(workload.threads);
  std::latch started(1);
  std::vector<std::thread> threads;
  threads.reserve(workers.size());
  for (Worker& worker : workers) threads.emplace_back([&] { worker.run(prepared, started); });
  prepared.wait();
  if (char go = 0; !send_message(STDIN_FILENO, truth) || !receive_message(STDIN_FILENO, go))
    _exit(1);
  started.count_down();
  for (std::thread& thread : threads) thread.join();

  truth.signals = signals;
  truth.peak_resident_bytes = number_after("/proc/self/status", "VmHWM") * KiB;
  return send_message(STDIN_FILENO, truth) ? 0 : 1;
}

}  // namespace tierwise::bench
