// System calls on ranges of pages. Unlike the C library's, they reach no hook.
#pragma once

#include "backends/pages.h"
#include "base/own_pages.h"
#include "base/size.h"

namespace tierwise::backends {

inline void unmap(Range range) {
  if (!range.empty()) syscall(SYS_munmap, range.begin, range.size());
}

inline bool advise(Range range, int advice) {
  return syscall(SYS_madvise, range.begin, range.size(), advice) == 0;
}

// Whole pages, or none. The highest aligned part is kept: mappings grow down, so it then joins the
// one before.
inline Range map_aligned(std::uint64_t size, std::uint64_t alignment) {
  const std::uint64_t padded = size + alignment - page_size();
  const auto start = reinterpret_cast<std::uintptr_t>(map_own(padded));
  if (start == 0) return {};
  const std::uintptr_t begin = round_down(start + padded - size, alignment);
  unmap({start, begin});
  unmap({begin + size, start + padded});
  return {begin, begin + size};
}

}  // namespace tierwise::backends
