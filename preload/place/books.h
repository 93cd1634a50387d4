// All that libplace.so knows of this process's placed memory.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>

#include "backends/file_pages.h"
#include "backends/memkind.h"
#include "preload/exclusive.h"
#include "preload/place/ledgers.h"
#include "preload/place/missed.h"
#include "preload/place/pools.h"
#include "preload/place/settings.h"
#include "preload/place/statistics.h"
#include "preload/warn.h"

namespace tierwise::place {

using backends::Memkind;

// A block of memkind's, or one with a mapping of ours. It stays one when it is pushed out.
struct Served {
  std::size_t size;
  SiteIndex site;
  const Memkind* memkind = nullptr;
};

// What a tier's back end has beside its pages.
struct OpenTier {
  std::optional<Memkind> memkind;
  backends::FilePages* files = nullptr;
};

struct Books {
  // Gives memkind's tiers the nodes that it names. Throws Error.
  explicit Books(Settings& settings);

  // For pages that the program unmaps or replaces.
  void forget(Range range) {
    ledgers.forget_range(range);
    programs_advice.forget(range);
  }

  backends::ProgramsAdvice programs_advice;
  std::vector<OpenTier> tiers;
  std::vector<std::unique_ptr<Pages>> pages;
  Ledgers ledgers;
  Pools pools;
  Statistics statistics;
  std::unordered_map<void*, Served> served;
  std::vector<plan::Site> sites;  // the chosen ones
  SiteIndex unseen;
  bool serves_blocks;  // some tier has a heap of its own
  bool allocator_is_glibcs;
  bool omits_packing = false;  // only because no chosen site had small blocks in the trace
  bool are_sound = true;
};

// Null while the library is idle.
inline constinit Books* books = nullptr;

// Runs `change` under the lock. Books that ran out of memory halfway are never used again.
void keep_books(auto change) noexcept {
  const preload::Exclusive exclusive;
  if (books == nullptr || !books->are_sound) return;
  try {
    if (has_missed_mappings) [[unlikely]]
      books->are_sound = forget_missed_mappings();
    if (!books->are_sound) return;
    change(books->ledgers);
    books->ledgers.settle_leases();
  } catch (const std::bad_alloc&) {
    books->are_sound = false;
    preload::warn("no memory is left for bookkeeping, so placement stops; raise ulimit -v");
  }
}

}  // namespace tierwise::place
