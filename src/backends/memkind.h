// One of memkind's heaps that prefer their nodes. It is an allocator: libplace.so calls it while
// Busy, but never under its lock, except at start-up.
#pragma once

#include <cstddef>

#include "plan/tiers.h"

struct memkind;

namespace tierwise::backends {

// Its few functions are declared here, so that building needs no memkind.
class Memkind {
 public:
  // Takes `memkind` or `dax_kmem`. Throws Error.
  explicit Memkind(plan::Backend backend);

  // Those of all sockets.
  [[nodiscard]] const std::vector<std::uint32_t>& nodes() const { return nodes_; }

  // Null if it cannot serve the request. An alignment of zero is malloc's own.
  [[nodiscard]] void* allocate(std::size_t size, std::size_t alignment = 0,
                               bool zeroed = false) const;
  void free(void* block) const { free_(kind_, block); }
  [[nodiscard]] std::size_t capacity(void* block) const { return usable_size_(kind_, block); }

 private:
  memkind* kind_;
  std::vector<std::uint32_t> nodes_;
  void* (*malloc_)(memkind*, std::size_t);
  void* (*calloc_)(memkind*, std::size_t, std::size_t);
  int (*posix_memalign_)(memkind*, void**, std::size_t, std::size_t);
  void (*free_)(memkind*, void*);
  std::size_t (*usable_size_)(memkind*, void*);
};

}  // namespace tierwise::backends
