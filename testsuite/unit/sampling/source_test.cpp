#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <catch2/catch.hpp>
#include <fstream>
#include <thread>

#include "base/error.h"
#include "live.h"
#include "sampling/perf_event.h"
#include "sampling/period.h"
#include "sampling/timer.h"
#include "testsuite/programs/forbid_call.h"

using namespace tierwise;
using namespace tierwise::sampling;
using namespace tierwise::testing;

namespace {

double total_weight(const std::vector<RawSample>& samples) {
  double sum = 0;
  for (const RawSample& raw : samples) sum += static_cast<double>(raw.sample.weight);
  return sum;
}

// Spins and drains, as a program and its daemon would.
std::vector<RawSample> spin_sampled(Sampler& sampler, Nanoseconds span) {
  std::vector<RawSample> samples;
  for (Nanoseconds spun = 0; spun < span; spun += 10 * millisecond) {
    spin(10 * millisecond);
    sampler.drain(samples);
  }
  return samples;
}

// Runs `work` in a new thread, which is sampled from its start.
void in_followed_thread(Sampler& sampler, const std::function<void()>& work) {
  std::jthread([&] {
    const pid_t thread = gettid();
    sampler.follow({&thread, 1});
    work();
  }).join();
  sampler.follow({});
}

bool holds_in_child(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      _exit(check() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

bool forbid_perf() { return forbid_call(SYS_perf_event_open) == 0; }

}  // namespace

TEST_CASE("sources are named in any letter case, and an unknown name lists the known") {
  CHECK(open_source("NoNe")->attach(getpid())->description().name == "none");
  CHECK_THROWS_WITH(open_source("tim\ner"), Catch::Contains("'tim?er'") && Catch::Contains("auto"));
  if (can_sample("source names"))
    CHECK(open_source("TIMER")->attach(getpid())->description().name == "timer");
}

TEST_CASE("where perf_event_open is forbidden, timer refuses and auto says why") {
  std::jthread([] {
    if (!forbid_perf()) {
      std::cout << "SKIP forbidden perf_event_open: no seccomp filters\n";
      return;
    }
    CHECK_THROWS_WITH(open_source("timer"), Catch::Contains("perf_event_paranoid"));
    CHECK_THAT(open_source("auto")->attach(getpid())->description().note,
               Catch::Contains("perf_event_open"));
  }).join();
}

TEST_CASE("weights add up to the CPU time, while the period grows") {
  if (!can_sample("timer weights")) return;
  const Nanoseconds start = now();
  const auto sampler = start_timer(getpid(), gettid());
  const auto samples = spin_sampled(*sampler, 900 * millisecond);

  REQUIRE(samples.size() > 500);
  CHECK(total_weight(samples) == Approx(900 * millisecond).epsilon(0.15));
  CHECK(samples.back().sample.weight > samples.front().sample.weight);
  CHECK(samples.front().sample.thread == static_cast<std::uint32_t>(gettid()));
  CHECK(samples.front().time > start);
  CHECK(samples.back().time < now());
}

TEST_CASE("short threads leave their samples, and later ones do not start at the fastest rate") {
  if (!can_sample("short threads")) return;
  const auto sampler = start_timer(getpid(), gettid());
  std::vector<RawSample> samples;
  for (int i = 0; i < 60; ++i) {
    in_followed_thread(*sampler, [] { spin(15 * millisecond); });
    sampler->drain(samples);
  }
  REQUIRE(total_weight(samples) > 700 * millisecond);
  CHECK(samples.back().sample.weight > mean_period(0) * 9 / 8);
}

TEST_CASE("samples that find the ring full are counted once, even if none follows") {
  if (!can_sample("lost samples")) return;
  perf_event_attr attributes = timer_recipe().events[0].attributes;
  attributes.read_format = PERF_FORMAT_LOST;
  if (!open_perf_event(attributes, 0)) {
    std::cout << "SKIP lost samples: needs Linux 6.0\n";
    return;
  }
  PerfEvents event(gettid());
  event.add(timer_recipe().events[0], 100 * microsecond);
  spin(300 * millisecond);
  event.set_period(0, 100 * second);
  std::uint64_t kept = 0;
  const std::uint64_t lost = event.drain([&](std::size_t, const PerfSample&) { ++kept; });
  CHECK(kept >= event.capacity());
  CHECK(lost > 0);

  event.set_period(0, millisecond);
  spin(10 * millisecond);  // brings the LOST record
  CHECK(event.drain([](std::size_t, const PerfSample&) {}) == 0);
}

TEST_CASE("samples after exec are left out") {
  if (!can_sample("exec")) return;
  const pid_t child = fork();
  if (child == 0) {
    raise(SIGSTOP);
    spin(20 * millisecond);
    raise(SIGSTOP);
    execl("/bin/sh", "sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done", nullptr);
    _exit(1);
  }
  int status = -1;
  waitpid(child, &status, WUNTRACED);
  const auto sampler = start_timer(child, child);
  kill(child, SIGCONT);
  waitpid(child, &status, WUNTRACED);
  std::vector<RawSample> before;
  sampler->drain(before);
  kill(child, SIGCONT);
  waitpid(child, &status, 0);
  std::vector<RawSample> after;
  sampler->drain(after);

  CHECK(status == 0);
  CHECK(before.size() > 10);
  CHECK(after.size() <= 2);  // on the way to exec
}

TEST_CASE("a ring is made smaller when locked memory is short") {
  if (!can_sample("locked memory")) return;
  int paranoia = -1;
  std::ifstream("/proc/sys/kernel/perf_event_paranoid") >> paranoia;
  if (paranoia < 0) {
    std::cout << "SKIP locked memory: this kernel sets no limit\n";
    return;
  }
  CHECK(holds_in_child([] {
    constexpr std::size_t wanted = std::size_t{1} << 30;
    const UniqueFd event = open_perf_event(timer_recipe().events[0].attributes, 0);
    const rlimit little{64 << 10, 64 << 10};
    setrlimit(RLIMIT_MEMLOCK, &little);
    std::ignore = setuid(65534);  // root has no limit
    return PerfRing(event.get(), wanted).size() < wanted;
  }));
}

TEST_CASE("a thread that cannot be sampled is noted, and one that has ended is not") {
  if (!can_sample("refused threads")) return;
  const auto sampler = start_timer(getpid(), INT_MAX);
  CHECK(sampler->description().note.empty());
  bool forbidden = false;
  std::jthread([&] {
    forbidden = forbid_perf();
    const pid_t thread = gettid();
    sampler->follow({&thread, 1});
  }).join();
  CHECK(sampler->description().note.starts_with("some threads were not sampled") == forbidden);
}
