// Places memory that is not the heap's: mappings, stacks and statics. It stays where it is, and has
// its pages bound. These take the lock themselves, and keep errno.
#pragma once

#include <optional>

#include "preload/observer.h"
#include "preload/place/ledgers.h"

namespace tierwise::place {

// Nothing passes until start-up has found such sites.
inline constinit bool places_mappings = false;
inline constinit bool places_stacks = false;

// `size` is what the plan says that it needs.
void place_static(SiteIndex site, std::uintptr_t address, std::uint64_t size) noexcept;
void place_main_stack(SiteIndex site, std::uint64_t size) noexcept;
void place_thread_stack(SiteIndex site, std::uint64_t size, preload::Range stack) noexcept;
// In a forked child, where its thread has another id. Needs the lock.
void renumber_forking_thread() noexcept;

// `verdict` is none for a mapping that cannot be placed. One that `extends` may be meant to
// join another: it is anonymous, and at an address that the program chose.
void note_mapped(preload::Range range, preload::Verdict verdict, bool extends) noexcept;
void note_unmapping(preload::Range range) noexcept;
std::optional<Ledgers::Moving> begin_remap(preload::Range range) noexcept;
void end_remap(const std::optional<Ledgers::Moving>& old, preload::Range from,
               preload::Range to) noexcept;

}  // namespace tierwise::place
