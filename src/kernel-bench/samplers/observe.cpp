#include "kernel-bench/samplers/observe.h"

#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <list>

#include "base/parts.h"
#include "base/temporary_folder.h"
#include "kernel-bench/host.h"
#include "sampling/resolver.h"
#include "sampling/source.h"
#include "sampling/thread_sampler.h"
#include "trace/reader.h"

namespace tierwise::bench {
namespace {

constexpr int drain_interval_ms = 2;
constexpr Nanoseconds trace_patience = 10 * second;

class Subject {
 public:
  // It inherits no preloaded library and no setting of Tierwise but those in `variables`.
  Subject(std::string program, std::vector<std::string> variables, const Workload& workload) {
    std::vector<char*> environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      if (!text.starts_with("LD_PRELOAD=") && !text.starts_with("TIERWISE_"))
        environment.push_back(*entry);
    }
    for (std::string& variable : variables) environment.push_back(variable.data());
    environment.push_back(nullptr);
    start(program, environment.data());
    send_message(socket_.get(), workload);
  }
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;
  ~Subject() {
    socket_ = {};
    TEMP_FAILURE_RETRY(waitpid(process_, nullptr, 0));
  }

  void receive(Truth& truth) const {
    if (!receive_message(socket_.get(), truth))
      throw Error("the kernel's process ended early", "check the limits that `ulimit -a` shows");
  }

  // Calls `meanwhile` every few milliseconds.
  void run(Truth& truth, const std::function<void()>& meanwhile = {}) const {
    send_message(socket_.get(), char{});
    pollfd answer{.fd = socket_.get(), .events = POLLIN};
    while (meanwhile && poll(&answer, 1, drain_interval_ms) <= 0) meanwhile();
    receive(truth);
  }

 private:
  void start(std::string& program, char** environment) {
    const auto failure = [&](int code) {
      return Error(with_errno("cannot start " + program, code),
                   "raise the limits that `ulimit -a` shows");
    };
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw failure(errno);
    socket_ = UniqueFd(ends[0]);
    const UniqueFd theirs(ends[1]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
    std::string option = subject_option;
    std::array<char*, 3> words{program.data(), option.data(), nullptr};
    const int code = posix_spawn(&process_, words[0], &actions, nullptr, words.data(), environment);
    posix_spawn_file_actions_destroy(&actions);
    if (code != 0) throw failure(code);
  }

  UniqueFd socket_;
  pid_t process_ = 0;
};

// A lone thread may go wherever a CPU is free.
void spread_threads(const Truth& truth, const Instrument& instrument) {
  std::vector<unsigned> cpus = allowed_cpus();
  if (instrument.event && !instrument.event->cpus.empty()) {
    const std::vector<unsigned> able = sampling::numbers_in(instrument.event->cpus);
    std::erase_if(cpus, [&](unsigned cpu) { return std::ranges::count(able, cpu) == 0; });
    if (cpus.empty())
      throw Error("none of our CPUs has this event", "run on CPUs " + instrument.event->cpus);
  } else if (truth.thread_count == 1) {
    return;
  }
  for (std::size_t i = 0; i < truth.thread_count; ++i)
    pin(truth.threads()[i].id, cpus[i % cpus.size()]);
}

bool was_running(const Truth& truth, std::uint32_t thread, Nanoseconds time) {
  return std::ranges::any_of(truth.threads(), [&](const ThreadTruth& own) {
    return own.id == static_cast<pid_t>(thread) && own.begin <= time && time <= own.end;
  });
}

std::uint64_t mapped_buffer_bytes() {
  std::uint64_t bytes = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (!line.ends_with("[perf_event]")) continue;
    std::size_t dash = 0;
    const std::uint64_t start = std::stoull(line, &dash, 16);
    bytes += std::stoull(line.substr(dash + 1), nullptr, 16) - start;
  }
  return bytes;
}

// The trial's events on each thread of a subject.
class Sampling {
 public:
  Sampling(const Instrument& instrument, const Trial& trial, const Truth& truth)
      : instrument_(instrument), trial_(trial) {
    try {
      for (const ThreadTruth& thread : truth.threads()) open(thread);
    } catch (const std::system_error& error) {
      if (error.code() == std::errc::no_space_on_device)
        throw Error("the CPU has no free debug register", "breakpoints are never multiplexed");
      throw Error(error.what(), "`tierwise doctor` tries each source, and gives remedies");
    }
  }

  void drain() {
    const auto take = [&](std::size_t event, const sampling::PerfSample& sample) {
      sampling::RawSample raw{
          .time = sample.time,
          .sample = {
              .thread = sample.thread, .instruction = sample.instruction, .weight = trial_.period}};
      if (instrument_.event->complete(sample, raw))
        taken_.push_back({raw, event, sample.in_user_mode});
    };
    for (sampling::PerfEvents& events : threads_) lost_ += events.drain(take);
  }

  void conclude(const std::string& program, Observation& seen) {
    drain();
    seen.lost = lost_;
    seen.buffer_bytes = mapped_buffer_bytes();
    for (std::size_t event = 0; event < trial_.events; ++event) {
      const auto [enabled, running] = threads_.front().times(event);
      seen.events.push_back({.scale = sampling::multiplexing_scale(enabled, running)});
    }
    for (const UniqueFd& counter : references_) {
      if (std::uint64_t count = 0; read(counter.get(), &count, sizeof count) > 0)
        seen.reference_count += count;
    }
    const Truth& truth = seen.truth;
    sampling::Resolver resolver(instrument_.skid);
    resolver.add({.path = program, .bias = truth.bias, .start = truth.start, .end = truth.end});
    for (const auto& [raw, event, in_user_mode] : taken_) {
      if (!was_running(truth, raw.sample.thread, raw.time)) continue;
      if (in_user_mode) ++seen.events[event].samples;
      std::vector<trace::Sample> decoded;
      resolver.resolve(raw, decoded);
      for (const trace::Sample& sample : decoded)
        seen.samples.push_back({sample, raw.sample.instruction, in_user_mode});
    }
  }

 private:
  struct Taken {
    sampling::RawSample raw;
    std::size_t event = 0;
    bool in_user_mode = false;
  };

  void open(const ThreadTruth& thread) {
    sampling::PerfEvents& events = threads_.emplace_back(thread.id);
    for (std::size_t i = 0; i < trial_.events; ++i) {
      sampling::Event event = trial_.workload.kernel == Kernel::mixture
                                  ? instrument_.mixture.at(i).event
                                  : *instrument_.event;
      if (instrument_.effect == Effect::watched_access)
        event.attributes.bp_addr = thread.watched[i % thread.watched.size()];
      if (trial_.in_kernel_too) event.attributes.exclude_kernel = 0;
      events.add(event, trial_.period);
    }
    if (trial_.watch == Watch::with_signals) events.signal_each_sample(sample_signal);
    if (instrument_.reference &&
        !references_.emplace_back(sampling::open_perf_event(*instrument_.reference, thread.id)))
      throw std::system_error(errno, std::generic_category(), "cannot count the true events");
  }

  const Instrument& instrument_;
  const Trial& trial_;
  std::list<sampling::PerfEvents> threads_;
  std::vector<UniqueFd> references_;
  std::vector<Taken> taken_;
  std::uint64_t lost_ = 0;
};

struct TraceVisitor {
  const trace::Reader& reader;
  Observation& seen;
  trace::Source source;

  void operator()(const trace::Source& next) { source = next; }
  void operator()(const trace::Lost& lost) { seen.lost += lost.samples; }
  void operator()(const trace::Sample& sample) {
    if (was_running(seen.truth, sample.thread, reader.time())) seen.samples.push_back({sample});
  }
};

void read_trace(const std::string& folder, const Instrument& instrument, Observation& seen) {
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    if (file.path().extension() != ".trace") continue;
    if (!trace::wait_until_written(file, trace_patience)) break;
    trace::Reader reader(file);
    TraceVisitor visitor{reader, seen};
    while (reader.next(visitor)) continue;
    if (visitor.source.name == instrument.traced_as) return;
    throw Error("libtrace.so did not sample with " + instrument.traced_as,
                sampling::with_note(visitor.source.note, "see `tierwise doctor`"));
  }
  throw Error("libtrace.so left no whole trace", "see `tierwise doctor`");
}

Observation run_subject(const std::string& program, const Instrument& instrument,
                        const Trial& trial, std::vector<std::string> variables = {}) {
  Observation seen;
  const Subject subject(program, std::move(variables), trial.workload);
  subject.receive(seen.truth);
  spread_threads(seen.truth, instrument);
  if (trial.watch == Watch::not_at_all || trial.watch == Watch::by_tracer) {
    subject.run(seen.truth);
    return seen;
  }
  Sampling sampling(instrument, trial, seen.truth);
  subject.run(seen.truth, [&] { sampling.drain(); });
  sampling.conclude(program, seen);
  return seen;
}

Observation run_traced(const std::string& program, const Instrument& instrument,
                       const Trial& trial) {
  Path library;
  if (!find_part(Part::libtrace, Part::kernel_bench, program.c_str(), library)) {
    throw Error("cannot find libtrace.so",
                "install Tierwise again, and move its folders only together");
  }
  const TemporaryFolder folder;
  const bool is_source = std::ranges::count(sampling::ladder, instrument.traced_as) != 0;
  Observation seen =
      run_subject(program, instrument, trial,
                  {std::string("LD_PRELOAD=") + library.data(), "TIERWISE_TRACE=" + folder.path(),
                   "TIERWISE_RUN=" + std::filesystem::path(folder.path()).filename().string(),
                   (is_source ? "TIERWISE_SOURCE=" : "TIERWISE_EVENT=") + instrument.traced_as});
  read_trace(folder.path(), instrument, seen);
  // The tracer chooses its own periods, so its weights say how many samples it has seen the like
  // of.
  EventTally& tally = seen.events.emplace_back();
  for (const Seen& one : seen.samples)
    tally.samples += static_cast<double>(one.sample.weight) / static_cast<double>(trial.period);
  return seen;
}

}  // namespace

Observation observe(const std::string& program, const Instrument& instrument, const Trial& trial) {
  return trial.watch == Watch::by_tracer ? run_traced(program, instrument, trial)
                                         : run_subject(program, instrument, trial);
}

}  // namespace tierwise::bench
