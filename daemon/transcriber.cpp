#include "daemon/transcriber.h"

#include <algorithm>

#include "trace/handshake.h"

namespace tierwise::daemon {

using channel::Kind;

namespace {

// Readers stop at a record that is not.
bool is_sound(const channel::SiteMessage& site) {
  const auto has_module = [](const Frame& frame) { return raw(frame.module) < max_modules; };
  return raw(site.id) < max_sites && site.kind <= last_kind &&
         std::max(site.frame_count, site.whole_count) <= max_frames &&
         std::ranges::all_of(site.frames, has_module);
}

}  // namespace

Transcriber::Transcriber(const std::filesystem::path& path, const trace::Process& process,
                         channel::Clock clock)
    : writer_(path, process), clock_(clock), previous_(instant()) {}

// Tried again if we were preempted between the clocks.
Instant Transcriber::instant() const {
  Instant instant{};
  for (int tries = 0; tries < 8; ++tries) {
    const Nanoseconds before = now();
    instant = {.stamp = channel::stamp(clock_), .time = now()};
    if (instant.time - before < microsecond) break;
  }
  return instant;
}

void Transcriber::describe_source(const trace::Source& source) {
  if (source_ && trace::Source::fields(*source_) == trace::Source::fields(source)) return;
  source_ = source;
  writer_.write(source);
}

void Transcriber::transcribe(std::span<channel::Lane* const> lanes, Instant until) {
  if (until.stamp <= previous_.stamp || until.time <= previous_.time) return;
  until_ = until;
  time_per_stamp_ = static_cast<double>(until.time - previous_.time) /
                    static_cast<double>(until.stamp - previous_.stamp);
  stamps_per_tick_ = static_cast<std::uint64_t>(microsecond / time_per_stamp_);
  while (rings_.size() < lanes.size()) rings_.emplace_back(*lanes[rings_.size()]);
  std::ranges::sort(samples_, {}, &sampling::RawSample::time);

  try {
    merge_rings(until.stamp);
  } catch (const Error&) {
    writer_.flush();  // what came before an overwritten event is sound
    throw;
  }
  reach(until.stamp);
  samples_.erase(samples_.begin(),
                 samples_.begin() + static_cast<std::ptrdiff_t>(written_samples_));
  written_samples_ = 0;
  previous_ = until;
}

void Transcriber::merge_rings(std::uint64_t before) {
  struct Waiting {
    std::uint64_t stamp;
    RingReader* ring;
  };
  std::vector<Waiting> queue;  // the earliest last
  const auto enqueue = [&](RingReader& ring) {
    const std::uint64_t stamp = ring.empty() ? before : ring.next_stamp();
    if (stamp >= before) return ring.release();
    auto place = queue.end();
    while (place != queue.begin() && (place - 1)->stamp < stamp) --place;
    queue.insert(place, {stamp, &ring});
  };
  for (RingReader& ring : rings_) {
    ring.refresh();
    enqueue(ring);
  }
  while (!queue.empty()) {
    RingReader& ring = *queue.back().ring;
    queue.pop_back();
    transcribe_run(ring, queue.empty() ? before : queue.back().stamp + 1);
    enqueue(ring);
  }
}

// Takes one event at least.
void Transcriber::transcribe_run(RingReader& ring, std::uint64_t before) {
  do {
    if (const std::uint64_t stamp = ring.take(); stamp >= next_tick_) reach(stamp);
    const std::uint64_t header = ring.take();
    const auto kind = static_cast<Kind>(header & 0xff);
    const std::uint64_t argument = header >> 8;
    if (kind == Kind::allocated) {
      const std::uint64_t size = ring.take();
      const std::uint64_t site = ring.take();
      if (is_site(site)) [[likely]] {
        writer_.write(trace::Allocated{static_cast<SiteId>(site), RuntimeAddress{argument}, size});
      } else {
        writer_.write(trace::Lost{.events = 1});
      }
    } else if (kind == Kind::freed) {
      writer_.write(trace::Freed{RuntimeAddress{argument}});
    } else {
      transcribe_rare(kind, argument, ring);
    }
  } while (!ring.empty() && ring.next_stamp() < before);
}

void Transcriber::transcribe_rare(Kind kind, std::uint64_t argument, RingReader& ring) {
  switch (kind) {
    case Kind::resizing:
      return writer_.write(trace::Resizing{RuntimeAddress{argument}});
    case Kind::resize_failed:
      return writer_.write(trace::ResizeFailed{RuntimeAddress{argument}});
    case Kind::unmapped:
      return writer_.write(trace::Unmapped{RuntimeAddress{argument}, ring.take()});
    case Kind::remapping:
      return writer_.write(trace::Remapping{RuntimeAddress{argument}, ring.take()});
    case Kind::remapped:
      return writer_.write(
          trace::Remapped{RuntimeAddress{argument}, RuntimeAddress{ring.take()}, ring.take()});
    case Kind::hooks_bypassed:
      return writer_.write(trace::HooksBypassed{});
    case Kind::module_unloaded:
      if (argument >= max_modules) break;
      resolver_.remove(static_cast<ModuleId>(argument));
      return writer_.write(trace::ModuleUnloaded{static_cast<ModuleId>(argument)});
    case Kind::module_loaded: {
      const auto message = ring.take_message<channel::ModuleMessage>(argument);
      if (raw(message.id) >= max_modules) break;
      // It may have been unloaded unseen. This also bounds what the resolver holds.
      resolver_.remove(message.id);
      const trace::ModuleLoaded module{.id = message.id,
                                       .path = std::string(channel::text_of(message.path)),
                                       .build_id = std::string(channel::text_of(message.build_id)),
                                       .bias = message.bias,
                                       .start = message.start,
                                       .end = message.end};
      resolver_.add(module);
      return writer_.write(module);
    }
    case Kind::site: {
      const auto site = ring.take_message<channel::SiteMessage>(argument);
      if (!is_sound(site)) break;
      if (raw(site.id) >= known_sites_.size()) known_sites_.resize(raw(site.id) + 1);
      known_sites_[raw(site.id)] = 1;
      const auto* const frames = site.frames.data();
      const auto* const whole = frames + site.frame_count;
      writer_.write(trace::Site{site.id, site.kind, {frames, whole}});
      if (site.whole_count == 0) return;
      return writer_.write(trace::WholeStack{
          site.id, site.whole_is_complete != 0, {whole, whole + site.whole_count}});
    }
    case Kind::tally:
      return write_tally(ring.take_message<channel::Tally>(argument));
    default:
      break;
  }
  throw overwritten_buffer();
}

// Converting every stamp would cost more than writing its event, so time moves in ticks.
void Transcriber::reach(std::uint64_t stamp) {
  stamp = std::clamp(stamp, previous_.stamp, until_.stamp);
  next_tick_ = stamp + stamps_per_tick_;
  const Nanoseconds time =
      previous_.time +
      static_cast<Nanoseconds>(static_cast<double>(stamp - previous_.stamp) * time_per_stamp_);
  write_samples_before(time);
  writer_.advance_to(time);
}

void Transcriber::write_samples_before(Nanoseconds time) {
  for (; written_samples_ < samples_.size() && samples_[written_samples_].time < time;
       ++written_samples_) {
    const sampling::RawSample& raw = samples_[written_samples_];
    resolved_.clear();
    resolver_.resolve(raw, resolved_);
    writer_.advance_to(raw.time);
    for (const trace::Sample& sample : resolved_) writer_.write(sample);
  }
}

void Transcriber::write_tally(const channel::Tally& tally) {
  if (tally.thinned == 0 || !is_site(raw(tally.site))) return;
  writer_.write(trace::Thinned{tally.site, tally.thinned, tally.max_size});
}

void Transcriber::finish(std::span<channel::Lane* const> lanes, bool exited) {
  write_samples_before(now());
  for (const channel::Lane* const lane : lanes) {
    for (const channel::Tally tally : lane->tallies) write_tally(tally);
    for (const channel::YoungBlock block : lane->nursery) {
      if (block.address == 0 || block.recorded || !is_site(raw(block.site))) continue;
      writer_.write(trace::Allocated{block.site, RuntimeAddress{block.address}, block.size});
    }
  }
  writer_.write(trace::End{exited});
  writer_.flush();
}

}  // namespace tierwise::daemon
