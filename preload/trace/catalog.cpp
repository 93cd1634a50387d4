#include "preload/trace/catalog.h"

#include <algorithm>
#include <bitset>
#include <cstddef>

#include "preload/exclusive.h"
#include "preload/stacks.h"
#include "preload/table.h"
#include "trace/handshake.h"

namespace tierwise::preload {
namespace {

using channel::Kind;

// Its frames follow it in memory, and then those of its whole stack.
struct alignas(Frame) Site {
  SiteId id;
  std::uint32_t frames_hash;
  ObjectKind kind;
  bool whole_is_complete;
  std::uint16_t frame_count;
  std::uint16_t whole_count;

  [[nodiscard]] std::uint32_t hash() const { return frames_hash; }
  [[nodiscard]] std::span<const Frame> frames() const {
    return {reinterpret_cast<const Frame*>(this + 1), frame_count};
  }
};

// Lets a thread see without the lock that a site is in the current trace.
struct SiteEntry {
  SiteId id;
  const Site* site;
  std::atomic<std::uint32_t> announced_in;

  [[nodiscard]] std::uint32_t hash() const { return raw(id); }
};

constinit Table<const Site> sites_by_frames;
constinit Table<SiteEntry> sites_by_id;
constinit std::uint32_t trace_number = 0;  // a forked child has the next
constinit std::bitset<max_modules> announced_modules;
constinit bool modules_are_announced = false;

bool announce(ThreadLog& log, const Module& module) {
  static channel::ModuleMessage message;
  message.id = module.id;
  message.bias = module.bias;
  message.start = module.start;
  message.end = module.end;
  message.build_id = module.build_id;
  channel::set_text(message.path, module.path);
  return log.append_message(
      Kind::module_loaded, &message,
      offsetof(channel::ModuleMessage, path) + channel::text_of(message.path).size() + 1);
}

bool announce(ThreadLog& log, const Site& site) {
  static constinit channel::SiteMessage message{};
  message.id = site.id;
  message.kind = site.kind;
  message.whole_is_complete = site.whole_is_complete;
  message.frame_count = site.frame_count;
  message.whole_count = site.whole_count;
  const std::span both(site.frames().data(), site.frames().size() + site.whole_count);
  std::ranges::copy(both, message.frames.begin());
  return log.append_message(Kind::site, &message,
                            offsetof(channel::SiteMessage, frames) + both.size_bytes());
}

const Site* create_site(SiteId id, std::uint32_t hash, ObjectKind kind,
                        std::span<const Frame> frames) {
  const WholeStack whole = kind == ObjectKind::heap ? stack_being_judged() : WholeStack{};
  static constinit std::array<Frame, 2 * std::size_t{max_frames}> both{};
  const Frame* const end =
      std::ranges::copy(whole.frames, std::ranges::copy(frames, both.data()).out).out;
  return create_own(
      Site{id, hash, kind, whole.is_complete, static_cast<std::uint16_t>(frames.size()),
           static_cast<std::uint16_t>(whole.frames.size())},
      std::span<const Frame>(both.data(), end));
}

}  // namespace

void begin_catalog(ThreadLog& log) noexcept {
  ++trace_number;
  announced_modules.reset();
  announce_modules(log);
}

void announce_modules(ThreadLog& log) noexcept {
  modules_are_announced = true;
  for (const Module* const module : modules()) {
    if (module->link == nullptr || announced_modules[raw(module->id)]) continue;
    const bool sent = announce(log, *module);
    announced_modules[raw(module->id)] = sent;
    modules_are_announced &= sent;
  }
}

void announce_unloading(ThreadLog& log, const Module& module) noexcept {
  announced_modules[raw(module.id)] = false;
  log.append(Kind::module_unloaded, raw(module.id));
}

// A program with ever more stacks, such as a compiler, gets shorter ones: soon for its many
// lesser blocks, whose walks would slow it, and much later for the rest.
bool site_wants_more_frames(Subject subject, std::size_t frame_count) noexcept {
  return frame_count < 4 || sites_by_id.size() < (subject.minor ? KiB : 64 * KiB);
}

SiteId site_with(ObjectKind kind, std::span<const Frame> frames) noexcept {
  std::uint32_t hash = 0;
  for (const Frame& frame : frames) {
    hash = hash_word((std::uint64_t{hash + raw(frame.module)} << 24) + raw(frame.address));
  }
  const Site* site = sites_by_frames.find(hash, [&](const Site& one) {
    return one.kind == kind && std::ranges::equal(one.frames(), frames);
  });
  if (site != nullptr) return site->id;

  const auto id = static_cast<SiteId>(sites_by_id.size() + 1);
  if (raw(id) == max_sites) return {};
  site = create_site(id, hash, kind, frames);
  void* const entry = site != nullptr ? allocate_own(sizeof(SiteEntry)) : nullptr;
  if (entry == nullptr || !sites_by_id.add(new (entry) SiteEntry{id, site, 0})) return {};
  sites_by_frames.add(site);
  return id;
}

bool announce_site(ThreadLog& log, SiteId id) noexcept {
  SiteEntry* const entry =
      sites_by_id.find(raw(id), [&](const SiteEntry& one) { return one.id == id; });
  if (entry == nullptr) return false;
  if (entry->announced_in.load(std::memory_order_acquire) == trace_number) return true;

  const Exclusive exclusive;
  if (entry->announced_in == trace_number) return true;
  if (!modules_are_announced) announce_modules(log);
  if (!modules_are_announced || !announce(log, *entry->site)) return false;
  entry->announced_in.store(trace_number, std::memory_order_release);
  return true;
}

}  // namespace tierwise::preload
