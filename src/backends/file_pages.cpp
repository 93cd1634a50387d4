// System calls are made directly, as the C library's are hooked or are cancellation points.
#include "backends/file_pages.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include <cstring>
#include <utility>

#include "backends/own_ranges.h"
#include "base/error.h"
#include "base/resource_limits.h"
#include "base/size.h"

namespace tierwise::backends {
namespace {

// Each has two mappings of its own, and splits a third.
constexpr std::size_t max_extents = max_ranges / 2;

class NamelessFile {
 public:
  explicit NamelessFile(const std::string& folder)
      : fd_(syscall(SYS_openat, AT_FDCWD, folder.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC,
                    S_IRUSR | S_IWUSR)) {}
  NamelessFile(const NamelessFile&) = delete;
  NamelessFile& operator=(const NamelessFile&) = delete;
  ~NamelessFile() {
    if (is_open()) syscall(SYS_close, fd_);
  }

  [[nodiscard]] bool is_open() const { return fd_ >= 0; }

  // Elsewhere a page may need a new block each time it is written, which no reservation covers.
  [[nodiscard]] bool is_written_in_place() const {
    const auto type = disk().f_type;
    return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == TMPFS_MAGIC;
  }

  // The last of the disk is for the program's own output.
  [[nodiscard]] bool has_room_for(std::uint64_t size) const {
    const struct statfs info = disk();
    const auto block = static_cast<std::uint64_t>(info.f_frsize);
    return file_may_have(size) &&
           size + std::min(info.f_blocks * block / 20, GiB) <= info.f_bavail * block;
  }

  [[nodiscard]] bool reserve(std::uint64_t size) const {
    return syscall(SYS_fallocate, fd_, 0, 0L, size) == 0;
  }

  [[nodiscard]] bool fill_from(Range data) const {
    while (!data.empty()) {
      const long written = syscall(SYS_write, fd_, data.begin, data.size());
      if (written <= 0) return false;
      data.begin += written;
    }
    return true;
  }

  // Empty if it fails.
  [[nodiscard]] Range map(std::uint64_t size, int sharing) const {
    const long start = syscall(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, sharing, fd_, 0L);
    const auto begin = static_cast<std::uintptr_t>(start);
    return start != -1 ? Range{begin, begin + size} : Range{};
  }

 private:
  [[nodiscard]] struct statfs disk() const {
    struct statfs info{};
    fstatfs(static_cast<int>(fd_), &info);
    return info;
  }

  long fd_;
};

// No thread sees a gap, and unlike MAP_FIXED it needs nothing that could run out halfway.
bool move_over(std::uintptr_t mapping, Range range) {
  return syscall(SYS_mremap, mapping, range.size(), range.size(), MREMAP_MAYMOVE | MREMAP_FIXED,
                 range.begin) != -1;
}

}  // namespace

FilePages::FilePages(std::string folder) : folder_(std::move(folder)) {
  constexpr const char* remedy = "name a folder on ext4, XFS or tmpfs that you may write to";
  const NamelessFile file(folder_);
  if (!file.is_open()) {
    throw Error(with_errno("cannot make a nameless file in " + folder_), remedy_or(remedy));
  }
  if (!file.is_written_in_place()) {
    throw Error("the file system of " + folder_ + " may fail to write space that it has reserved",
                remedy);
  }
  if (!file.has_room_for(smallest_filed_block)) {
    throw Error("there is no room for a file in " + folder_,
                "free space there, or raise ulimit -f");
  }
  if (!file.reserve(smallest_filed_block)) {
    throw Error(with_errno("cannot reserve space in " + folder_), remedy_or(remedy));
  }
}

bool FilePages::admits(Range range) {
  return offered_.begin <= range.begin && range.end <= offered_.end &&
         extents_.size() < max_extents;
}

Range FilePages::first_in(Range range) const {
  const auto entry = extents_.upper_bound(range.begin);
  if (entry == extents_.end()) return {};
  return {std::max(range.begin, entry->second.begin), std::min(range.end, entry->first)};
}

bool FilePages::may_be_marked(std::uintptr_t page) { return !first_in({page, page + 1}).empty(); }

bool FilePages::bind(Range range) {
  if (!admits(range)) return false;
  const auto entry = extents_.emplace(range.end, Extent{range.begin, 0}).first;
  if (replace_with_file(range, /*keep_contents=*/false, entry->second)) return true;
  extents_.erase(entry);
  return false;
}

bool FilePages::replace_with_file(Range range, bool keep_contents, Extent& extent) const {
  const NamelessFile file(folder_);
  if (!file.is_open() || !file.has_room_for(range.size()) || !file.reserve(range.size()))
    return false;
  const Range shared = file.map(range.size(), MAP_SHARED);
  const Range reserve = file.map(range.size(), MAP_PRIVATE);
  // The child of a fork that nobody told us of had better crash than write to its parent's data.
  if (!shared.empty() && !reserve.empty() && (!keep_contents || file.fill_from(range)) &&
      advise(shared, MADV_DONTFORK) && move_over(shared.begin, range)) {
    extent = {range.begin, reserve.begin};
    return true;
  }
  unmap(shared);
  unmap(reserve);
  return false;
}

FilePages::Extents::iterator FilePages::erase(Extents::iterator entry) {
  const auto& [end, extent] = *entry;
  if (extent.state == State::shared) unmap({extent.reserve, extent.reserve + (end - extent.begin)});
  return extents_.erase(entry);
}

void FilePages::forget(Range range) {
  auto entry = extents_.upper_bound(range.begin);
  while (entry != extents_.end() && entry->first <= range.end) entry = erase(entry);
}

void FilePages::split_at(std::uintptr_t address) {
  const auto entry = extents_.upper_bound(address);
  if (entry == extents_.end() || entry->second.begin >= address) return;
  Extent& high = entry->second;
  extents_.emplace(address, high);
  high.reserve += address - std::exchange(high.begin, address);
}

void FilePages::dissolve(Range range, bool keep_contents) noexcept {
  if (range.empty()) return;
  try {
    split_at(range.begin);
    split_at(range.end);
  } catch (const std::bad_alloc&) {
    return;
  }
  auto entry = extents_.upper_bound(range.begin);
  while (entry != extents_.end() && entry->second.begin < range.end) {
    const Range pages{entry->second.begin, entry->first};
    void* const plain = map_own(pages.size());
    if (plain == nullptr) return;
    if (keep_contents) std::memcpy(plain, reinterpret_cast<void*>(pages.begin), pages.size());
    const auto start = reinterpret_cast<std::uintptr_t>(plain);
    if (!move_over(start, pages)) return unmap({start, start + pages.size()});
    entry = erase(entry);
  }
}

bool FilePages::has_no_hole_for(Range range) const {
  const auto entry = extents_.upper_bound(range.end);
  return extents_.size() >= max_extents && entry != extents_.end() &&
         entry->second.begin < range.begin;
}

void FilePages::freeze() {
  for (auto& [end, extent] : extents_) {
    if (extent.state != State::shared) {
      extent.state = State::frozen;
      continue;
    }
    // mlockall would have filled it with copies, which are out of date.
    const Range reserve{extent.reserve, extent.reserve + (end - extent.begin)};
    syscall(SYS_munlock, reserve.begin, reserve.size());
    advise(reserve, MADV_DONTNEED);
    if (move_over(reserve.begin, {extent.begin, end})) extent.state = State::just_frozen;
  }
}

void FilePages::thaw() {
  const auto stack = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  for (auto& [end, extent] : extents_) {
    // A coroutine's stack changes while we run on it.
    const bool is_in_use =
        extent.begin <= stack + smallest_filed_block && stack - smallest_filed_block < end;
    if (extent.state == State::just_frozen && !is_in_use)
      replace_with_file({extent.begin, end}, /*keep_contents=*/true, extent);
  }
}

}  // namespace tierwise::backends
