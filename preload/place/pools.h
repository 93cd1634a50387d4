// Packed blocks, in one pool for each site, size class and node with CPUs. A span holds the blocks
// of one pool, and is given back with its last. Use them under the lock.
#pragma once

#include <cstdint>
#include <map>

#include "preload/place/spans.h"

namespace tierwise::place {

struct FreeBlock {
  FreeBlock* next;
};

struct Pool;

// Stands at the start of its span. The first line never changes, so any thread may read it.
struct Span {
  SiteIndex site;
  SizeClass size_class;
  Pool* pool;

  alignas(64) FreeBlock* returned = nullptr;
  Range unused{};
  std::uint32_t lent = 0;
  Span* previous = nullptr;
  Span* next = nullptr;

  static Span& of(const void* block) {
    return *reinterpret_cast<Span*>(round_down(reinterpret_cast<std::uintptr_t>(block), span_size));
  }
  [[nodiscard]] std::size_t block_size() const { return class_sizes[size_class]; }
  [[nodiscard]] bool is_full() const { return returned == nullptr && unused.size() < block_size(); }
};

struct Pool {
  Spans* spans = nullptr;
  Span* open = nullptr;    // the spans that are not full
  std::uint64_t lent = 0;  // blocks with the program, or in a thread's cache
};

class Pools {
 public:
  Pools(Ledgers& ledgers, bool huge_pages) : ledgers_(ledgers), huge_pages_(huge_pages) {}

  // Up to `count` blocks, aligned to each power of two that divides their size. None if the site's
  // share is used up. Threads of different nodes get different pages, which each touches first.
  FreeBlock* lend(SiteIndex site, SizeClass size_class, std::size_t count, unsigned node = 0);
  // Returns how many blocks of its pool are still lent.
  static std::uint64_t take_back(FreeBlock* block);

 private:
  Ledgers& ledgers_;
  bool huge_pages_;
  std::map<unsigned, Spans> spans_;
  std::map<std::tuple<SiteIndex, SizeClass, unsigned>, Pool> pools_;
};

}  // namespace tierwise::place
