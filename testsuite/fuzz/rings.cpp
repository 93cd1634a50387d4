// For ThreadSanitizer: threads write through ThreadLog while one other drains their rings. Every
// event must arrive whole and in order, or be counted as lost.
//
//   rings EVENTS
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "daemon/ring_reader.h"
#include "preload/trace/recording.h"

bool tierwise::preload::still_recording() noexcept { return true; }
void tierwise::preload::report_stall() noexcept {}

namespace {

using namespace tierwise;
using channel::Kind;

constexpr std::size_t writers = 3;
using Message = std::array<std::uint64_t, 9>;

void write_events(preload::ThreadLog log, std::uint64_t events) {
  for (std::uint64_t number = 1; number <= events; ++number) {
    if (number % 7 == 0) {
      const Message message{number, 0, 0, 0, 0, 0, 0, 0, ~number};
      log.append_message(Kind::site, &message, sizeof message);
    } else if (number % 2 == 0) {
      log.append(Kind::freed, number);
    } else {
      log.append_small_allocation(number, 3 * number, ~number);
    }
  }
}

// The event's number, or 0 if it is torn.
std::uint64_t take_event(daemon::RingReader& ring) {
  ring.take();
  const std::uint64_t header = ring.take();
  const std::uint64_t argument = header >> 8;
  const auto kind = static_cast<Kind>(header & 0xff);
  if (kind == Kind::freed) return argument;
  if (kind == Kind::site) {
    const auto message = ring.take_message<Message>(argument);
    return message.back() == ~message[0] ? message[0] : 0;
  }
  return ring.take() == 3 * argument && ring.take() == ~argument ? argument : 0;
}

struct Stream {
  std::unique_ptr<channel::Lane> lane = std::make_unique<channel::Lane>();
  daemon::RingReader ring{*lane};
  std::uint64_t last = 0;

  // Returns how many events there were.
  std::uint64_t drain() {
    std::uint64_t count = 0;
    for (ring.refresh(); !ring.empty(); ++count) {
      const std::uint64_t before = std::exchange(last, take_event(ring));
      if (last <= before) throw std::runtime_error("an event is torn, or out of order");
    }
    ring.release();
    return count;
  }
};

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): that fails the test
int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::uint64_t events = std::strtoull(argv[1], nullptr, 10);
  const auto control = std::make_unique<channel::Control>();
  std::array<Stream, writers> streams;
  std::vector<std::jthread> threads;
  threads.reserve(writers);
  for (const Stream& stream : streams) {
    threads.emplace_back(write_events,
                         preload::ThreadLog{.lane = stream.lane.get(), .control = control.get()},
                         events);
  }

  std::uint64_t taken = 0;
  // The reader starts late, so that full rings and lost events are seen too.
  while (control->lost_events == 0 && events > channel::ring_words) std::this_thread::yield();
  while (taken + control->lost_events < writers * events) {
    control->doorbell = 0;
    for (Stream& stream : streams) taken += stream.drain();
    channel::wait_while(control->doorbell, 0, millisecond);
  }
  threads.clear();
  for (Stream& stream : streams) taken += stream.drain();
  std::printf("%lu taken, %lu lost\n", taken, control->lost_events.load());
  return taken + control->lost_events == writers * events ? 0 : 1;
}
