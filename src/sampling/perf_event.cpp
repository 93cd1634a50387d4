#include "sampling/perf_event.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <system_error>
#include <utility>

namespace tierwise::sampling {
namespace {

// A user may lock 516 KiB for each CPU, which is seven of these.
constexpr std::size_t ring_size = std::size_t{64} << 10;
constexpr std::size_t largest_sample = 192;

[[noreturn]] void fail(const char* what) {
  throw std::system_error(errno, std::generic_category(), what);
}

}  // namespace

UniqueFd open_perf_event(perf_event_attr attributes, pid_t thread, int leader) {
  attributes.size = sizeof attributes;
  return UniqueFd(
      syscall(SYS_perf_event_open, &attributes, thread, -1, leader, PERF_FLAG_FD_CLOEXEC));
}

perf_event_attr idle_event() {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.disabled = 1;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  return attributes;
}

bool is_permitted(const perf_event_attr& attributes) {
  // The kernel checks permission, then looks for the thread, and only then makes an event.
  constexpr pid_t no_thread = std::numeric_limits<pid_t>::max();
  return open_perf_event(attributes, no_thread) || errno == ESRCH;
}

UniqueFd PerfEvents::open_into_ring(perf_event_attr& attributes, int leader) {
  attributes.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  // A group, and events that share a ring, must agree on the clock.
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  attributes.comm = 1;
  attributes.comm_exec = 1;
  attributes.read_format =
      PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST;
  UniqueFd fd = open_perf_event(attributes, thread_, leader);
  if (!fd && errno == EINVAL) {  // before Linux 6.0
    attributes.read_format ^= PERF_FORMAT_LOST;
    fd = open_perf_event(attributes, thread_, leader);
  }
  if (!fd) fail("perf_event_open failed");
  if (!ring_) {
    ring_.emplace(fd.get(), ring_size);
    ring_owner_ = fd.get();
  } else if (ioctl(fd.get(), PERF_EVENT_IOC_SET_OUTPUT, ring_owner_) != 0) {
    fail("cannot share a sample buffer");
  }
  return fd;
}

void PerfEvents::add(const Event& event, std::uint64_t period) {
  Opened opened;
  // The leader needs the ring too: newer kernels report a group's throttling through it.
  if (auto leader = event.leader) opened.leader = open_into_ring(*leader, -1);
  layout_ = event.attributes;
  layout_.sample_period = period;
  opened.fd = open_into_ring(layout_, opened.leader ? opened.leader.get() : -1);
  if (ioctl(opened.fd.get(), PERF_EVENT_IOC_ID, &opened.id) != 0) fail("cannot identify an event");
  events_.push_back(std::move(opened));
}

std::uint64_t PerfEvents::drain(const Visitor& visit) {
  std::uint64_t never_written = 0;
  const std::size_t bytes = ring_->read([&](const perf_event_header& header, auto record) {
    if (saw_exec_) return;
    if (header.type == PERF_RECORD_SAMPLE) {
      const auto sample = decode_sample(layout_, record);
      if (!sample) return;
      throttling_.note_sample(sample->time);
      const auto event = std::ranges::find(events_, sample->id, &Opened::id);
      if (event != events_.end()) visit(event - events_.begin(), *sample);
    } else if (header.type == PERF_RECORD_LOST) {
      lost_in_records_ += decode_lost(record);
    } else if (header.type == PERF_RECORD_LOST_SAMPLES) {
      never_written += decode_lost(record);
    } else if (header.type == PERF_RECORD_THROTTLE || header.type == PERF_RECORD_UNTHROTTLE) {
      never_written += throttling_.samples_missed(record);
    } else if (header.type == PERF_RECORD_COMM) {
      saw_exec_ = (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
    }
  });
  // A LOST record comes only with the next sample, and there may be none.
  std::uint64_t counted = 0;
  if (!saw_exec_ && bytes + largest_sample > ring_->size())
    for (const Opened& event : events_) counted += read_counts(event).lost;
  const std::uint64_t lost = std::max({lost_reported_, lost_in_records_, counted});
  return never_written + lost - std::exchange(lost_reported_, lost);
}

bool PerfEvents::set_period(std::size_t event, std::uint64_t period) {
  return ioctl(events_[event].fd.get(), PERF_EVENT_IOC_PERIOD, &period) == 0;
}

void PerfEvents::signal_each_sample(int signal) {
  const f_owner_ex owner{.type = F_OWNER_TID, .pid = thread_};
  for (const Opened& event : events_) {
    const int fd = event.fd.get();
    if (fcntl(fd, F_SETOWN_EX, &owner) != 0 || fcntl(fd, F_SETSIG, signal) != 0 ||
        fcntl(fd, F_SETFL, O_ASYNC) != 0)
      fail("cannot have samples signalled");
  }
}

std::size_t PerfEvents::capacity() const { return ring_->size() / largest_sample; }

PerfEvents::Counts PerfEvents::read_counts(const Opened& event) {
  Counts counts;
  return read(event.fd.get(), &counts, sizeof counts) > 0 ? counts : Counts{};
}

}  // namespace tierwise::sampling
