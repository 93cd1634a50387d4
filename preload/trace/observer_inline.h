// libtrace.so's hot functions. A free is recorded before the real call and an allocation after
// it, so that two owners of one address are never crossed.
#pragma once

#include "preload/exclusive.h"
#include "preload/next.h"
#include "preload/observer.h"
#include "preload/trace/early_mappings.h"
#include "preload/trace/recorder.h"
#include "preload/trace/recording.h"

namespace tierwise::preload::observer {

[[gnu::always_inline]] inline void with_log(auto record) noexcept {
  if (busy) [[unlikely]]
    return note_skipped_event();
  const Busy recording;
  if (ThreadLog* const log = thread_log()) [[likely]]
    record(*log);
}

[[gnu::noinline]] inline void* allocated(void* block, std::size_t size,
                                         const Caller& caller) noexcept {
  if (block != nullptr) [[likely]] {
    with_log([&](ThreadLog& log) { record_allocation(log, block, size, caller); });
  }
  return block;
}

inline void* allocate(Request request, Caller caller, auto forward) noexcept {
  return allocated(forward(), request.size, caller);
}

inline void kept(void* block) noexcept {
  with_log([&](ThreadLog& log) {
    log.append(channel::Kind::resize_failed, reinterpret_cast<std::uintptr_t>(block));
  });
}

inline void* resize(void* block, std::size_t size, Caller caller) noexcept {
  with_log([&](ThreadLog& log) { record_release(log, block, channel::Kind::resizing); });
  void* const resized = next.realloc(block, size);
  if (resized == nullptr && size != 0) [[unlikely]]
    kept(block);
  return allocated(resized, size, caller);
}

inline void release(void* block) noexcept {
  if (block != nullptr) {
    with_log([&](ThreadLog& log) { record_release(log, block, channel::Kind::freed); });
  }
  next.free(block);
}

inline std::size_t usable_size(void* block) noexcept { return next.malloc_usable_size(block); }

inline bool follows_threads() noexcept { return is_recording(); }

inline void acquired(void* block, std::size_t size, Caller caller) noexcept {
  allocated(block, size, caller);
}

inline void releasing(void* block, bool for_resize) noexcept {
  const channel::Kind kind = for_resize ? channel::Kind::resizing : channel::Kind::freed;
  with_log([&](ThreadLog& log) { record_release(log, block, kind, /*from_malloc=*/false); });
}

inline void mapped(ObjectKind kind, Range range, Caller caller,
                   bool /*at_chosen_address*/) noexcept {
  keep_early_mapping(kind, range, caller);
  with_log([&](ThreadLog& log) {
    record_range(log, verdict_on(caller, {kind, range.size < minor_block_limit}), range);
  });
}

inline void unmapping(Range range) noexcept {
  forget_early_mappings_at(range);
  with_log([&](ThreadLog& log) { log.append(channel::Kind::unmapped, range.start, range.size); });
}

inline void replacing(Range /*range*/) noexcept {}

inline void missed_mapping(Range /*range*/, bool /*moves*/) noexcept { note_skipped_event(); }

struct Remap {};

inline Remap remapping(Range range) noexcept {
  with_log([&](ThreadLog& log) { log.append(channel::Kind::remapping, range.start, range.size); });
  return {};
}

inline void remapped(Remap /*remap*/, Range old, Range range) noexcept {
  with_log([&](ThreadLog& log) {
    log.append(channel::Kind::remapped, old.start, range.start, range.size);
  });
}

}  // namespace tierwise::preload::observer
