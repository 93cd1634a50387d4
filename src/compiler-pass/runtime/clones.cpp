// From a function's address to its clone's, for all instrumented modules of the process.
#include <span>

#include "compiler-pass/runtime/entry_points.h"
#include "compiler-pass/runtime/system.h"

namespace tierwise::regions {
namespace {

// Open addressing, at most half full. Readers take no lock, so an outgrown table stays.
struct Table {
  ClonePair* pairs;
  std::uintptr_t mask;

  [[nodiscard]] ClonePair& place_of(const void* original) const {
    std::uintptr_t index = (reinterpret_cast<std::uintptr_t>(original) * 0x9e3779b97f4a7c15) >> 40;
    for (;; ++index) {
      ClonePair& pair = pairs[index & mask];
      const void* found = __atomic_load_n(&pair.original, __ATOMIC_ACQUIRE);
      if (found == original || found == nullptr) return pair;
    }
  }
};

ClonePair no_pair;
Table no_table{&no_pair, 0};
Table* table = &no_table;
std::uintptr_t filled = 0;
// Each file of a module registers all of the module.
const ClonePair* last_registered = nullptr;
const ClonePair* last_unregistered = nullptr;

bool make_room(std::uintptr_t more) {
  std::uintptr_t size = table->mask + 1;
  if (2 * (filled + more) < size) return true;
  while (size <= 2 * (filled + more)) size *= 2;
  auto* larger = allocate<Table>();
  auto* pairs = static_cast<ClonePair*>(allocate(size * sizeof(ClonePair)));
  if (larger == nullptr || pairs == nullptr) return false;
  *larger = {pairs, size - 1};
  for (const ClonePair& pair : std::span(table->pairs, table->mask + 1)) {
    if (pair.clone != nullptr) larger->place_of(pair.original) = pair;
  }
  __atomic_store_n(&table, larger, __ATOMIC_RELEASE);
  return true;
}

}  // namespace
}  // namespace tierwise::regions

using namespace tierwise::regions;

void* __tierwise_follow(void* function, std::uint64_t* failures) {
  const ClonePair& pair = __atomic_load_n(&table, __ATOMIC_ACQUIRE)->place_of(function);
  // An empty place may be filled at any moment, for another function.
  if (__atomic_load_n(&pair.original, __ATOMIC_ACQUIRE) == function) {
    if (void* clone = __atomic_load_n(&pair.clone, __ATOMIC_RELAXED)) return clone;
  }
  ++*failures;
  return function;
}

void __tierwise_register_v1(const ClonePair* begin, const ClonePair* end) {
  const Exclusive exclusive;
  if (begin == last_registered || !make_room(end - begin)) return;
  last_registered = begin;
  last_unregistered = nullptr;
  for (const ClonePair& pair : std::span(begin, end)) {
    if (pair.original == nullptr) continue;
    ClonePair& place = table->place_of(pair.original);
    if (place.original == nullptr) ++filled;
    __atomic_store_n(&place.clone, pair.clone, __ATOMIC_RELAXED);
    __atomic_store_n(&place.original, pair.original, __ATOMIC_RELEASE);
  }
}

void __tierwise_unregister(const ClonePair* begin, const ClonePair* end) {
  const Exclusive exclusive;
  if (begin == last_unregistered) return;
  last_unregistered = begin;
  last_registered = nullptr;
  for (const ClonePair& pair : std::span(begin, end)) {
    __atomic_store_n(&table->place_of(pair.original).clone, nullptr, __ATOMIC_RELAXED);
  }
}
