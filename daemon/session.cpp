#include "daemon/session.h"

#include <algorithm>
#include <cstdio>

#include "daemon/proc.h"

namespace tierwise::daemon {
namespace {

// Returns how many were lost.
std::uint64_t take_samples(channel::SampleRing& ring, std::vector<sampling::RawSample>& samples) {
  const std::uint32_t head = ring.head.load(std::memory_order_acquire);
  std::uint32_t tail = ring.tail.load(std::memory_order_relaxed);
  if (head - tail > ring.samples.size()) throw overwritten_buffer();
  for (; tail != head; ++tail) {
    const channel::OwnSample own = ring.samples[tail % ring.samples.size()];
    // One from the future would wait in memory for ever.
    samples.push_back({.time = std::min(own.time, now()),
                       .sample = {.thread = static_cast<std::uint32_t>(own.thread),
                                  .instruction = own.instruction,
                                  .access = trace::Access::unknown,
                                  .weight = own.weight},
                       .registers = own.registers});
  }
  ring.tail.store(tail, std::memory_order_release);
  return ring.lost.exchange(0);
}

}  // namespace

Session::Session(Run& run, pid_t pid, const channel::Hello& hello)
    : run_(run),
      pid_(pid),
      is_forked_(hello.fork_time != 0),
      samples_in_process_(run.source().samples_in_process()),
      sampler_(run.source().attach(pid)) {
  const std::filesystem::path path = run.unused_trace_path(pid);
  trace_name_ = path.filename();
  transcriber_ = std::make_unique<Transcriber>(path, run.describe(pid, hello), run.clock());
}

void Session::record() {
  channel::Control& control = memory_.control();
  channel::Outcome outcome = channel::written;
  try {
    record_until_end();
  } catch (const std::exception& error) {
    std::snprintf(control.failure.data(), control.failure.size(), "the trace ends early: %s",
                  dynamic_cast<const Error*>(&error) != nullptr ? error.what() : out_of_resources);
    outcome = channel::failed;
  }
  // Unlocks the trace before the process learns that it may leave.
  transcriber_.reset();
  control.outcome.store(outcome, std::memory_order_release);
  channel::wake(control.outcome);
  sampler_.reset();
}

bool Session::await_departure() {
  memory_.await_unmapping();
  departed_ = true;
  memory_.control().doorbell = 1;
  channel::wake(memory_.control().doorbell);
  return memory_.control().exiting;
}

void Session::record_until_end() {
  channel::Control& control = memory_.control();
  for (;;) {
    control.doorbell = 0;
    const bool ending = departed_ || control.exiting;
    drain();
    if (ending) break;
    const Nanoseconds time = now();
    const Nanoseconds until_threads = follow_threads(time);
    channel::wait_while(control.doorbell, 0,
                        std::min({until_threads, keep_trace_current(time), sampler_->patience()}));
  }
  if (!departed_) transcriber_->write(resident_memory_of(pid_));
  // It could not take the memory up. A forked one is counted by its family.
  if (memory_.lanes().empty() && !is_forked_) transcriber_->write(trace::Untraced{1});
  transcriber_->finish(memory_.lanes(), control.exiting != 0);
}

void Session::drain() {
  const Instant until = transcriber_->instant();
  std::vector<sampling::RawSample>& samples = transcriber_->pending_samples();
  std::uint64_t lost_samples = sampler_->drain(samples);
  if (samples_in_process_) {
    for (channel::Lane* const lane : memory_.lanes())
      lost_samples += take_samples(lane->own_samples, samples);
  }
  trace::Source source = sampler_->description();
  if (missed_threads_ && source.note.empty()) {
    source.note =
        "some threads may not have been sampled, as tierwised ran out of descriptors; raise the "
        "hard limit of ulimit -n";
  }
  transcriber_->describe_source(source);
  transcriber_->transcribe(memory_.lanes(), until);

  const std::uint64_t lost_events = memory_.control().lost_events;
  if (lost_events != reported_lost_events_ || lost_samples != 0) {
    transcriber_->write(trace::Lost{lost_events - reported_lost_events_, lost_samples});
    reported_lost_events_ = lost_events;
  }
  const std::uint64_t untraced =
      memory_.control().untraced_forks.exchange(0) + run_.untraced_programs().exchange(0);
  if (untraced != 0) transcriber_->write(trace::Untraced{untraced});
}

// A new thread is sampled at once. A program that starts threads all the time is looked at less
// often as it ages, and so is one that starts none, in case it does so behind the hooks.
// Returns the time until the next look.
Nanoseconds Session::follow_threads(Nanoseconds time) {
  channel::Control& control = memory_.control();
  const Nanoseconds age = time - start_time_;
  const Nanoseconds soonest = std::clamp(age / 64, millisecond, 100 * millisecond);
  const Nanoseconds latest = std::clamp(age / 4, millisecond, second);

  control.ring_for_threads = true;
  const std::uint32_t starts = control.threads_started;
  const bool news = starts != followed_thread_starts_;
  const Nanoseconds due = last_follow_ + (news ? soonest : latest);
  if (time < due) {
    if (news) control.ring_for_threads = false;
    return due - time;
  }
  followed_thread_starts_ = starts;
  last_follow_ = time;
  if (const auto threads = threads_of(pid_)) {
    sampler_->follow(*threads);
  } else {
    missed_threads_ = true;
  }
  return latest;
}

// Bounds what the daemon's own death can lose. Returns the time until it is due again.
Nanoseconds Session::keep_trace_current(Nanoseconds time) {
  const Nanoseconds interval = std::clamp((time - start_time_) / 4, 50 * millisecond, second);
  if (time >= last_flush_ + interval) {
    transcriber_->write(resident_memory_of(pid_));
    transcriber_->flush();
    last_flush_ = time;
  }
  return last_flush_ + interval - time;
}

}  // namespace tierwise::daemon
