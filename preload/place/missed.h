// Calls of mmap, munmap and mremap that could not wait for the lock. Their addresses leave the
// books before anything else is done, so that we never touch what is mapped there later.
#pragma once

#include <atomic>

#include "backends/intervals.h"

namespace tierwise::place {

inline constinit std::atomic<bool> has_missed_mappings = false;

// Takes no lock. Pages that `move` carry their mark away.
void note_missed_mapping(backends::Range pages, bool move) noexcept;
// Needs the lock. False if there were too many, so that the books are no longer sound.
bool forget_missed_mappings();

}  // namespace tierwise::place
