#pragma once

#include <sys/mman.h>

#include <cstdint>

#include "base/error.h"
#include "base/size.h"
#include "kernel-bench/samplers/kernels.h"

namespace tierwise::bench {

// Fresh anonymous memory, which no allocator has touched.
class Mapping {
 public:
  explicit Mapping(std::uint64_t size, int protection = PROT_READ | PROT_WRITE)
      : start_(mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)), size_(size) {
    if (start_ == MAP_FAILED)
      throw Error(with_errno("cannot map " + format_size(size)), "raise `ulimit -v`");
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(start_, size_); }

  void keep_base_pages() const { madvise(start_, size_, MADV_NOHUGEPAGE); }

  template <class Item>
  [[nodiscard]] Item* as() const {
    return static_cast<Item*>(start_);
  }
  [[nodiscard]] std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(start_); }
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  void* start_;
  std::uint64_t size_;
};

// The walk of kernels.h, through `size` bytes: a power of two.
constexpr std::uint64_t next_slot(std::uint64_t offset, std::uint64_t size, std::uint64_t slot) {
  return ((offset * TIERWISE_WALK_MULTIPLIER) + slot) & (size - 1);
}

// Makes each slot of the first `size` bytes point to the next.
inline void link_in_walk_order(const Mapping& memory, std::uint64_t size, std::uint64_t slot) {
  for (std::uint64_t offset = 0; offset < size; offset += slot) {
    memory.as<std::uintptr_t>()[offset / sizeof(std::uintptr_t)] =
        memory.address() + next_slot(offset, size, slot);
  }
}

}  // namespace tierwise::bench
