// What tierwised reads of a traced program: its code, its hello and its shared memory.
#include <algorithm>

#include "daemon/session.h"
#include "sampling/isa.h"
#include "testsuite/fuzz/choices.h"
#include "testsuite/fuzz/targets.h"
#include "trace/reader.h"

namespace tierwise::fuzz {
namespace {

template <std::size_t size>
void scribble(Choices& choices, std::array<char, size>& text) {
  text.fill(static_cast<char>(choices.below(2) * 'x'));  // perhaps without an end
  choices.overwrite(text.data(), choices.below(8));
}

// Words, of which some are the heads of events.
void scribble_ring(Choices& choices, channel::Lane& lane) {
  std::uint32_t head = 0;
  for (std::size_t events = choices.below(32); events > 0; --events) {
    const std::size_t words = choices.below(80);
    const std::uint64_t argument = choices.below(2) == 0 ? 8 * words : choices.number();
    lane.ring.at(head++) = choices.number();
    lane.ring.at(head++) = argument << 8 | choices.below(16);
    for (const std::size_t end = head + words; head < end;) lane.ring.at(head++) = choices.number();
  }
  // So that no module is a file of this machine.
  char* const bytes = reinterpret_cast<char*>(lane.ring.data());
  std::replace(bytes, bytes + (8 * std::size_t{head}), '/', '.');
  lane.head = head + choices.number() / 8;
}

void scribble(Choices& choices, channel::Lane& lane) {
  scribble_ring(choices, lane);
  choices.overwrite(&lane.tail, choices.below(2) * sizeof lane.tail);
  choices.overwrite(&lane.writer_waits, sizeof lane.writer_waits);
  choices.overwrite(lane.tallies.data(), choices.below(3) * sizeof(channel::Tally));
  choices.overwrite(lane.nursery.data(), choices.below(3) * sizeof(channel::YoungBlock));
  channel::SampleRing& own = lane.own_samples;
  own.head = choices.number();
  own.tail = choices.number() / 8;
  own.lost = choices.number();
  for (channel::OwnSample& sample : std::span(own.samples).first(choices.below(4))) {
    sample = {
        .time = choices.number(), .weight = choices.number(), .instruction = choices.number()};
  }
}

}  // namespace

void instructions(std::string_view input) {
  Choices choices(input);
  const std::uint64_t start = choices.number();
  sampling::Registers registers{};
  for (std::uint64_t& value : registers) value = choices.number();
  const std::string_view code = choices.bytes(512);
  const auto routine = sampling::decode_routine(start, {code.begin(), code.end()});

  sampling::Reuse reuse;
  for (std::uint64_t offset = 0; offset <= code.size(); ++offset) {
    for (const sampling::Skid skid : {sampling::Skid::none, sampling::Skid::usual}) {
      constexpr std::uint64_t weight = 1009;
      std::vector<trace::Sample> samples;
      apportion(routine->blame(start + offset, skid), {.weight = weight}, registers, reuse,
                samples);
      std::uint64_t sum = 0;
      for (const trace::Sample& sample : samples) sum += sample.weight;
      require(sum == weight);
    }
  }
}

// Whatever the client wrote, its trace must be well formed, and must end unless it is told why.
void client(std::string_view input) {
  Choices choices(input);
  channel::Hello hello{.fork_time = choices.number()};
  scribble(choices, hello.parent_trace);
  scribble(choices, hello.rank);
  scribble(choices, hello.executable);
  daemon::Run run(folder(), "signal", "run");
  daemon::Session session(run, getpid(), hello);

  channel::Control& control = session.memory().control();
  control.lanes_used = choices.below(4);
  control.threads_started = choices.number();
  control.lost_events = choices.number();
  // Anything but 0, so that the session ends after one look.
  std::memset(static_cast<void*>(&control.exiting), static_cast<int>(choices.below(255) + 1), 1);
  for (channel::Lane* const lane : session.memory().lanes()) scribble(choices, *lane);
  session.record();

  trace::Reader reader = must_read([&] { return trace::Reader(folder() / session.trace_name()); });
  bool ended = false;
  while (reader.next([&](const trace::End& /*end*/) { ended = true; })) {
  }
  require(reader.damage().empty() && ended == (control.outcome == channel::written));
}

}  // namespace tierwise::fuzz
