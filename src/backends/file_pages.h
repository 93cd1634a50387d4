// A tier made of nameless files in one folder. A file can only stand in for pages of ours that
// nobody has used yet: other threads' writes would be lost while the data was copied, and an
// allocator counts on what MADV_DONTNEED and mremap do to anonymous memory.
//
// Pages are mapped shared, which a forked child must never see. So each file has a private mapping
// in reserve, which freeze() swaps in with one system call, whatever other threads are doing. From
// then on the file never changes, and the kernel's copy-on-write makes the fork exact.
//
// A signal handler may fork, so block signals around calls that change anything.
#pragma once

#include <map>
#include <string>

#include "backends/pages.h"

namespace tierwise::backends {

// A file for less would cost more than the block is worth.
inline constexpr std::uint64_t smallest_filed_block = 64 * 1024;

class FilePages final : public Pages {
 public:
  explicit FilePages(std::string folder);  // throws Error

  // Only these pages can be bound, until the next call.
  void offer(Range untouched) { offered_ = untouched; }

  [[nodiscard]] bool can_evict() const override { return false; }
  bool admits(Range range) override;
  bool mark(Range range) override { return bind(range); }
  void unmark(Range /*range*/) override {}
  bool may_be_marked(std::uintptr_t page) override;
  bool bind(Range range) override;
  bool renew(Range /*range*/) override { return false; }
  bool evict(Range /*range*/) override { return false; }

  // For whole blocks that are about to be unmapped.
  void forget(Range range);
  // Puts anonymous memory in the place of any files in the range, as far as memory can be had.
  void dissolve(Range range, bool keep_contents) noexcept;
  // The first pages of the range that lie in one file.
  [[nodiscard]] Range first_in(Range range) const;
  // Whether that would cut a hole in a file when there are too many mappings already.
  [[nodiscard]] bool has_no_hole_for(Range range) const;

  // Before a fork.
  void freeze();
  // After it, in a parent that has no other thread: copies what was just frozen to new files.
  void thaw();

 private:
  enum class State : std::uint8_t { shared, just_frozen, frozen };
  struct Extent {
    std::uintptr_t begin;
    std::uintptr_t reserve;  // the private mapping, while it is `shared`
    State state = State::shared;
  };
  using Extents = std::map<std::uintptr_t, Extent>;  // by their ends

  bool replace_with_file(Range range, bool keep_contents, Extent& extent) const;
  void split_at(std::uintptr_t address);
  Extents::iterator erase(Extents::iterator entry);

  std::string folder_;
  Range offered_;
  Extents extents_;
};

}  // namespace tierwise::backends
