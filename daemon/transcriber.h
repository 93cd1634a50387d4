// Merges the rings and samples of one process by time, and writes them as trace records.
//
// An event is published a moment after it is stamped, so one may turn up after later ones were
// written. It cannot be one that they depend on: a free is published before the address can be
// reused, and an allocation before the program has the pointer.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "daemon/ring_reader.h"
#include "sampling/resolver.h"
#include "trace/channel.h"
#include "trace/writer.h"

namespace tierwise::daemon {

// One moment on both clocks.
struct Instant {
  std::uint64_t stamp;
  Nanoseconds time;
};

// Failures throw Error.
class Transcriber {
 public:
  Transcriber(const std::filesystem::path& path, const trace::Process& process,
              channel::Clock clock);

  [[nodiscard]] Instant instant() const;
  std::vector<sampling::RawSample>& pending_samples() { return samples_; }

  // Writes it if it is new.
  void describe_source(const trace::Source& source);

  // Writes what happened before `until`, which was taken before the lanes and samples were.
  void transcribe(std::span<channel::Lane* const> lanes, Instant until);

  void write(const trace::Lost& lost) { writer_.write(lost); }
  void write(const trace::Untraced& gap) { writer_.write(gap); }
  void write(const std::optional<trace::Resident>& resident) {
    if (resident) writer_.write(*resident);
  }
  void flush() { writer_.flush(); }
  void finish(std::span<channel::Lane* const> lanes, bool exited);

 private:
  void merge_rings(std::uint64_t before);
  void transcribe_run(RingReader& ring, std::uint64_t before);
  void transcribe_rare(channel::Kind kind, std::uint64_t argument, RingReader& ring);
  [[nodiscard]] bool is_site(std::uint64_t id) const {
    return id < known_sites_.size() && known_sites_[id] != 0;
  }
  void reach(std::uint64_t stamp);
  void write_samples_before(Nanoseconds time);
  void write_tally(const channel::Tally& tally);

  trace::Writer writer_;
  channel::Clock clock_;
  sampling::Resolver resolver_;
  std::optional<trace::Source> source_;
  std::vector<RingReader> rings_;
  std::vector<std::uint8_t> known_sites_;
  std::vector<sampling::RawSample> samples_;
  std::size_t written_samples_ = 0;
  std::vector<trace::Sample> resolved_;

  // Stamps are interpolated between the last two instants, which follows any change of rate.
  Instant previous_;
  double time_per_stamp_ = 1;
  std::uint64_t stamps_per_tick_ = 0;
  std::uint64_t next_tick_ = 0;
  Instant until_{};
};

}  // namespace tierwise::daemon
