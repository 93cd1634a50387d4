// How whole pages get into a tier and out of it. No operation changes their contents.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "backends/intervals.h"
#include "backends/programs_advice.h"

namespace tierwise::backends {

// Each marked range costs the process up to two of its 65,530 mappings.
inline constexpr std::size_t max_ranges = 8192;

// glibc gives no smaller block a mapping of its own.
inline constexpr std::uint64_t smallest_mapped_block = 128 * 1024;

inline std::uint64_t page_size() { return static_cast<std::uint64_t>(getpagesize()); }

// A mark is the kernel's note on a mapping that sends its new pages to the tier. It ends with the
// mapping, of which nobody tells us, and it follows the mapping through mremap.
class Pages {
 public:
  virtual ~Pages() = default;

  // False for the default memory, which needs none.
  [[nodiscard]] virtual bool marks() const { return true; }
  // False if a block's pages stay until it is freed.
  [[nodiscard]] virtual bool can_evict() const { return true; }
  // Whether the calling thread may bring these pages in at all.
  virtual bool admits(Range /*range*/) { return true; }

  virtual bool mark(Range range) = 0;
  virtual void unmark(Range range) = 0;
  virtual bool may_be_marked(std::uintptr_t page) = 0;

  // Marks, and brings in the pages that exist.
  virtual bool bind(Range range) = 0;
  // The same for a range that was bound earlier, and most likely still is.
  virtual bool renew(Range range) = 0;
  // Undoes bind() where the mark is still ours. Returns whether data may have been copied.
  virtual bool evict(Range range) = 0;
};

// Where pages go unasked, so there is nothing to do but to count them.
class DefaultPages final : public Pages {
 public:
  [[nodiscard]] bool marks() const override { return false; }
  bool mark(Range /*range*/) override { return true; }
  void unmark(Range /*range*/) override {}
  bool may_be_marked(std::uintptr_t /*page*/) override { return false; }
  bool bind(Range /*range*/) override { return true; }
  bool renew(Range /*range*/) override { return true; }
  bool evict(Range /*range*/) override { return false; }
};

// These throw Error where the machine does not allow them.
std::unique_ptr<Pages> open_huge_pages(const ProgramsAdvice& programs);
// It keeps to the cpuset and to the calling thread's memory policy.
std::unique_ptr<Pages> open_node_pages(const std::vector<std::uint32_t>& nodes,
                                       bool of_memkind = false);

}  // namespace tierwise::backends
