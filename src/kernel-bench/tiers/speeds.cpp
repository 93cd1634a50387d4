#include "kernel-bench/tiers/speeds.h"

#include <sys/syscall.h>

#include <atomic>
#include <bit>
#include <span>
#include <thread>

#include "backends/pages.h"
#include "kernel-bench/host.h"
#include "kernel-bench/mapping.h"
#include "kernel-bench/tiers/loops.h"

namespace tierwise::bench {
namespace {

// STREAM's rule is four times the caches for each of the three arrays. With less than that for all
// three, the figures may be the caches'.
constexpr std::uint64_t times_the_cache = 4;
constexpr std::uint64_t least_cache = 16 * MiB;
constexpr std::uint64_t least_for_a_thread = 256 * KiB;
constexpr int triad_passes = 4;
constexpr std::uint64_t most_links = 1 << 18;
constexpr std::uint64_t most_lines = 1 << 21;
constexpr double least_placed_percent = 90;
constexpr double least_undisturbed_percent = 85;

using Work = std::function<void(std::size_t thread)>;

struct Timing {
  double nanoseconds = 0;  // from the first thread's start to the last one's end
  double busy = 0;         // the threads' own times by the clock, added up
  double on_cpu = 0;       // the part of that in which they ran
};

Timing run_together(std::span<const unsigned> cpus, const Work& work) {
  std::vector<Nanoseconds> begins(cpus.size());
  std::vector<Nanoseconds> ends(cpus.size());
  std::atomic<Nanoseconds> busy = 0;
  std::atomic<Nanoseconds> on_cpu = 0;
  std::atomic<std::size_t> ready = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(cpus.size());
    for (std::size_t i = 0; i < cpus.size(); ++i) {
      const auto run = [&, i] {
        pin(0, cpus[i]);
        for (++ready; ready < cpus.size();) std::this_thread::yield();
        const Nanoseconds cpu_time = now(CLOCK_THREAD_CPUTIME_ID);
        begins[i] = now();
        work(i);
        ends[i] = now();
        on_cpu += now(CLOCK_THREAD_CPUTIME_ID) - cpu_time;
        busy += ends[i] - begins[i];
      };
      try {
        threads.emplace_back(run);
      } catch (const std::system_error& error) {
        ready = cpus.size();  // lets the others end
        throw Error(std::string("cannot start a thread: ") + error.what(), "lower --threads");
      }
    }
  }
  return {static_cast<double>(std::ranges::max(ends) - std::ranges::min(begins)),
          static_cast<double>(busy), static_cast<double>(on_cpu)};
}

std::uint64_t huge_page_bytes() {
  return number_after("/proc/self/smaps_rollup", "AnonHugePages") * KiB;
}

// A tier's memory, in equal parts for some threads. Each touches its part first, so that it comes
// from the nearest of the tier's nodes.
class Block {
 public:
  Block(const plan::Tier& tier, Placing placing, std::span<const unsigned> cpus, std::uint64_t size)
      : cpus_(cpus),
        part_(round_down(size / cpus.size(), backends::page_size())),
        memory_(part_ * cpus.size()) {
    const backends::Range range{memory_.address(), memory_.address() + memory_.size()};
    const backends::ProgramsAdvice no_advice;
    if (!placing.on_huge_pages) memory_.keep_base_pages();
    if ((placing.binds && !backends::open_node_pages(tier.nodes)->mark(range)) ||
        (placing.on_huge_pages && !backends::open_huge_pages(no_advice)->mark(range)))
      throw Error(with_errno("cannot place the arrays"), "see `tierwise doctor`");
    const std::uint64_t huge_before = huge_page_bytes();
    run_together(cpus, [&](std::size_t thread) {
      // The three arrays side by side, as in STREAM: that decides which pages each gets.
      auto* const numbers = reinterpret_cast<double*>(part(thread));
      const std::uint64_t count = array_bytes() / sizeof(double);
      for (std::uint64_t i = 0; i < count; ++i)
        numbers[i] = numbers[count + i] = numbers[(2 * count) + i] = 1;
      std::fill(numbers + (3 * count), numbers + (part_ / sizeof(double)), 1.0);
    });
    const double huge = static_cast<double>(huge_page_bytes()) - static_cast<double>(huge_before);
    placed_ = placing.binds ? share_on(tier.nodes) : 1;
    if (placing.on_huge_pages) placed_ = std::min(placed_, huge / static_cast<double>(size));
  }

  [[nodiscard]] double placed_percent() const { return 100 * placed_; }
  // Of the time that was measured, the part in which the threads really ran.
  [[nodiscard]] double undisturbed_percent() const { return 100 * on_cpu_ / busy_; }

  // In bytes a second. Like STREAM, it counts 24 bytes for an element, and takes the best pass.
  [[nodiscard]] double triad_bandwidth() {
    const std::uint64_t bytes = array_bytes();
    const std::uint64_t count = bytes / sizeof(double);
    double best = HUGE_VAL;
    for (int pass = 0; pass < triad_passes; ++pass) {
      best = std::min(best, time_of([&](std::size_t thread) {
                        auto* const arrays = reinterpret_cast<double*>(part(thread));
                        triad(arrays, arrays + count, arrays + (2 * count), count);
                      }));
    }
    return static_cast<double>(3 * bytes * cpus_.size()) * second / best;
  }

  // For a block of one thread. This and the next overwrite the arrays.
  [[nodiscard]] Series latencies(unsigned runs) {
    const std::uint64_t size = std::bit_floor(part_);
    link_in_walk_order(memory_, size, cache_line);
    const void* link = part(0);
    return time_accesses(
        runs, std::min(most_links, size / cache_line),
        [&](std::size_t /*thread*/, std::uint64_t count) { link = follow_links(link, count); });
  }

  // What each thread waits for a line while all are busy, which is when writes fall behind.
  [[nodiscard]] Series line_costs(unsigned runs, bool writes) {
    const std::uint64_t size = std::bit_floor(part_);
    std::vector<std::uint64_t> offsets(cpus_.size());
    return time_accesses(runs, std::min(most_lines, size / cache_line),
                         [&](std::size_t thread, std::uint64_t count) {
                           std::uint64_t& offset = offsets[thread];
                           offset = writes ? write_lines(part(thread), size, offset, count)
                                           : read_lines(part(thread), size, offset, count);
                         });
  }

 private:
  [[nodiscard]] char* part(std::size_t thread) const {
    return memory_.as<char>() + (thread * part_);
  }

  // Arrays a whole number of pages apart would fall on the same sets of the cache.
  [[nodiscard]] std::uint64_t array_bytes() const {
    constexpr std::uint64_t stagger = 27 * cache_line;
    return round_down(part_ / 3, 4 * KiB) - stagger;
  }

  double time_of(const Work& work) {
    const Timing timing = run_together(cpus_, work);
    busy_ += timing.busy;
    on_cpu_ += timing.on_cpu;
    return timing.nanoseconds;
  }

  // In nanoseconds each. One run more comes first, and replaces what the caches held.
  Series time_accesses(unsigned runs, std::uint64_t count,
                       const std::function<void(std::size_t, std::uint64_t)>& access) {
    const Work work = [&](std::size_t thread) { access(thread, count); };
    run_together(cpus_, work);
    Series times(runs);
    for (double& time : times) time = time_of(work) / static_cast<double>(count);
    return times;
  }

  // A tier's nodes are only preferred, so the kernel is asked where some of the pages are.
  [[nodiscard]] double share_on(const std::vector<std::uint32_t>& nodes) const {
    constexpr std::size_t asked = 1024;
    std::array<std::uintptr_t, asked> pages{};
    for (std::size_t i = 0; i < asked; ++i)
      pages[i] = memory_.address() + (memory_.size() / asked * i);
    std::array<int, asked> found{};
    if (syscall(SYS_move_pages, 0, asked, pages.data(), nullptr, found.data(), 0) != 0)
      throw Error(with_errno("cannot ask where pages are"), "in a container, allow move_pages");
    const auto is_ours = [&](std::uint32_t node) { return std::ranges::count(nodes, node) != 0; };
    return static_cast<double>(std::ranges::count_if(found, is_ours)) / asked;
  }

  std::span<const unsigned> cpus_;
  std::uint64_t part_;
  Mapping memory_;
  double placed_ = 0;
  double busy_ = 0;
  double on_cpu_ = 0;
};

// Half of what is free, which leaves room for others.
std::uint64_t room_in(const plan::Tier& tier, Placing placing, const Settings& settings) {
  std::uint64_t on_nodes = placing.binds ? 0 : UINT64_MAX;
  if (placing.binds)
    for (const std::uint32_t node : tier.nodes) on_nodes += free_bytes_of_node(node);
  return std::min(settings.most_bytes, std::min(on_nodes, free_bytes()) / 2);
}

}  // namespace

std::optional<Speeds> measure_speeds(const Candidate& candidate, Placing placing,
                                     const std::string& subject, const Settings& settings,
                                     Study& study) {
  const auto add = [&](std::string setting, const char* metric, const char* unit, Series values,
                       Target target = {}) {
    study.measurements.push_back(
        {subject, std::move(setting), metric, unit, std::move(values), target});
  };
  std::vector<unsigned> ours;
  std::ranges::set_intersection(candidate.cpus, allowed_cpus(), std::back_inserter(ours));
  if (ours.empty()) throw Error("none of our CPUs is near to it", "run on more of the machine");
  Speeds speeds{.threads = std::min<unsigned>(settings.most_threads, ours.size())};
  Series placed;
  bool outgrows_caches = true;
  bool had_the_cpus = true;
  for (const unsigned threads : thread_counts(speeds.threads)) {
    settings.progress("speed of " + subject + ", " + threads_text(threads));
    const auto cpus = std::span(ours).first(threads);
    const std::uint64_t enough = times_the_cache * std::max(least_cache, last_cache_bytes(cpus));
    const std::uint64_t size = std::min(3 * enough, room_in(candidate.tier, placing, settings));
    if (size < threads * least_for_a_thread)
      throw Error("there is room for only " + format_size(size), "free memory, or raise --memory");
    outgrows_caches &= size >= enough;

    Block block(candidate.tier, placing, cpus, size);
    placed.push_back(block.placed_percent());
    const std::string setting = threads_text(threads) + ", " + format_size(size);
    speeds.bandwidth.resize(settings.repeats);
    Series gigabytes;
    for (double& bandwidth : speeds.bandwidth) {
      bandwidth = block.triad_bandwidth();
      gigabytes.push_back(bandwidth / 1e9);
    }
    add(setting, "triad", "GB/s", gigabytes);
    if (threads == 1) {
      speeds.latency = block.latencies(settings.repeats);
      add(setting, "latency", "ns", speeds.latency);
    }
    if (threads == speeds.threads) {
      speeds.load_cost = block.line_costs(settings.repeats, false);
      speeds.store_cost = block.line_costs(settings.repeats, true);
      add(setting, "read of a line", "ns", speeds.load_cost);
      add(setting, "write of a line", "ns", speeds.store_cost);
    }
    had_the_cpus &= block.undisturbed_percent() >= least_undisturbed_percent;
  }
  const double least_placed = std::ranges::min(placed);
  if (placing.binds || placing.on_huge_pages) {
    add("", "pages placed as asked", "%", {least_placed},
        {.expected = 100, .lowest = least_placed_percent});
  }
  if (!outgrows_caches)
    study.notes.push_back(subject + ": the arrays are too small to be sure of missing the caches");
  if (!had_the_cpus)
    study.notes.push_back(subject +
                          ": other programs took turns on the CPUs, so it looks too slow");
  // To a few threads, HBM looks slower than DRAM. Half of the CPUs are often all of the cores.
  const bool is_filled = speeds.threads >= candidate.cpus.size() / 2;
  if (!is_filled) {
    study.notes.push_back(subject + ": " + threads_text(speeds.threads) +
                          " cannot show what it gives to " + std::to_string(candidate.cpus.size()) +
                          " CPUs");
  }
  if (!outgrows_caches || !had_the_cpus || !is_filled || least_placed < least_placed_percent)
    return std::nullopt;
  return speeds;
}

}  // namespace tierwise::bench
