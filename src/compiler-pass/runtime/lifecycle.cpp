// The start and the end of the process and of its threads, and fork.
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "base/size.h"
#include "base/variable.h"
#include "compiler-pass/runtime/file.h"
#include "compiler-pass/runtime/system.h"
#include "compiler-pass/runtime/thread.h"

namespace tierwise::regions {

Settings settings;
__thread ThreadLocals locals;

namespace {

// Beyond this many, a new thread goes on with the counts of one that has ended.
constexpr unsigned threads_told_apart = 1024;

Thread* threads = nullptr;
unsigned thread_count = 0;
pthread_key_t thread_end;
bool file_is_parents = false;

std::uint64_t read_period() {
  const char* text = variable("TIERWISE_REGIONS_PERIOD", "1");
  char* end = nullptr;
  const long long period = std::strtoll(text, &end, 10);
  if (period > 0 && end[std::strspn(end, " \t\r\n")] == '\0') return period;
  warn("TIERWISE_REGIONS_PERIOD is %s, so every execution is counted; give a whole number from 1",
       text);
  return 1;
}

bool is_no(const char* text) {
  return std::ranges::any_of(std::array{"0", "no", "off", "false"},
                             [&](const char* word) { return strcasecmp(text, word) == 0; });
}

void name_run(FileHeader& header) {
  const auto name = [&](const char* format, auto... parts) {
    std::snprintf(header.run.data(), header.run.size(), format, parts...);
  };
  if (const char* given = first_variable({"TIERWISE_RUN", "PMIX_NAMESPACE"}, nullptr)) {
    name("%s", given);
  } else if (*launchers_rank() == '\0') {
    name("%d-%lu", getpid(), now(CLOCK_REALTIME));
  } else if (const char* step = variable("SLURM_STEP_ID", nullptr)) {
    name("%s.%s", variable("SLURM_JOB_ID"), step);
  } else {
    name("launcher %d", getppid());
  }
}

Nanoseconds measure_clock() {
  constexpr unsigned tries = 16;
  constexpr unsigned readings = 8;
  Nanoseconds least = ~Nanoseconds{0};
  for (unsigned attempt = 0; attempt < tries; ++attempt) {
    const Nanoseconds start = now();
    for (unsigned reading = 1; reading < readings; ++reading) now();
    least = std::min(least, now() - start);
  }
  return least / readings;
}

AddressRange own_stack() {
  pthread_attr_t attributes;
  void* low = nullptr;
  std::size_t size = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  pthread_attr_getstack(&attributes, &low, &size);
  pthread_attr_destroy(&attributes);
  // Thread-local data lies at the top of a thread's stack; an unlimited one ends at the heap.
  const auto start = reinterpret_cast<std::uint64_t>(low);
  size = std::min(size, reinterpret_cast<std::uint64_t>(&locals) - start);
  const std::uint64_t believed = std::min<std::uint64_t>(size, 256 * GiB);
  return {start + size - believed, believed};
}

Thread* find_or_make_thread() {
  if (thread_count >= threads_told_apart) {
    for (Thread* thread = threads; thread != nullptr; thread = thread->next) {
      if (thread->has_ended) return thread;
    }
  }
  auto* thread = allocate<Thread>();
  if (thread == nullptr) return nullptr;
  thread->record = file::append(Kind::thread, ThreadRecord{}, thread->offset);
  if (thread->record == nullptr) return nullptr;
  thread->next = threads;
  ++thread_count;
  return threads = thread;
}

void take_up(Thread& thread) {
  thread.has_ended = false;
  thread.record->tid = gettid();
  if (!thread.events.open()) Thread::lose_events();
}

void end_thread(void* /*value*/) {
  if (locals.thread == nullptr) return;
  __tierwise_unwind(0);
  const Exclusive exclusive;
  locals.thread->events.close();
  locals.thread->has_ended = true;
  locals.thread = nullptr;
}

// Most children only exec, so one that is in no region gets its file when it enters one.
void after_fork_in_child() {
  const Unnoticed unnoticed;
  for (Thread* thread = threads; thread != nullptr; thread = thread->next) thread->events.close();
  Thread* own = locals.thread;
  file_is_parents = own == nullptr || own->depth == 0;
  if (file_is_parents) {
    locals.thread = nullptr;
  } else {
    file::separate_from_parent();
    take_up(*own);
    own->start_clock();
  }
  unlock();
}

[[gnu::constructor(101)]] void start_process() {
  const Unnoticed unnoticed;
  const char* folder = variable("TIERWISE_REGIONS", default_folder);
  if (is_no(folder) || getauxval(AT_SECURE) != 0) return;
  settings.period = read_period();
  settings.counts_whole_program = !is_no(variable("TIERWISE_REGIONS_WHOLE", "no"));

  const long line_size = sysconf(_SC_LEVEL1_DCACHE_LINESIZE);
  FileHeader header{.period = settings.period,
                    .clock_cost = measure_clock(),
                    .dram_event = max_events,
                    .line_size = line_size > 0 ? static_cast<std::uint64_t>(line_size) : 64};
  name_run(header);
  std::snprintf(header.program.data(), header.program.size(), "%s", program_invocation_short_name);
  if (const char* list = variable("TIERWISE_REGIONS_EVENTS", nullptr)) choose_events(list, header);
  settings.is_on = pthread_key_create(&thread_end, end_thread) == 0 &&
                   file::create(folder, header) &&
                   pthread_atfork(lock, unlock, after_fork_in_child) == 0;
}

[[gnu::destructor(101)]] void end_process() {
  __tierwise_unwind(0);
  if (settings.is_on && !file_is_parents) file::header().ended = now();
}

}  // namespace

void Thread::lose_events() { file::header().lost_events = 1; }

void adopt_thread() {
  if (!settings.is_on) return;
  const Unnoticed unnoticed;
  // These may call malloc, which must not wait for our lock.
  const AddressRange stack = own_stack();
  pthread_setspecific(thread_end, &locals);

  const Exclusive exclusive;
  if (file_is_parents) file::separate_from_parent();
  file_is_parents = false;
  locals.thread = find_or_make_thread();
  if (locals.thread == nullptr) {
    settings.is_on = false;
    file::header().lost_counts = 1;
    return;
  }
  locals.thread->stack = stack;
  take_up(*locals.thread);
}

}  // namespace tierwise::regions
