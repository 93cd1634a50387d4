#include "compiler-pass/runtime/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <utility>

#include "base/clock.h"
#include "base/size.h"
#include "base/unique_fd.h"
#include "compiler-pass/runtime/system.h"

namespace tierwise::regions::file {
namespace {

// The file grows by chunks, which are mapped one by one, so that no address ever changes.
struct Chunk {
  char* memory;
  std::uint64_t offset;
  std::uint64_t size;
};

constexpr std::uint64_t largest_page = 64 * KiB;
constexpr std::uint64_t max_size = 1 * GiB;

std::array<Chunk, 16> chunk_table;  // each is as large as all before it
std::size_t chunk_count = 0;
std::uint64_t used = 0;  // the header's copy may be the parent's
bool is_full = false;
std::array<char, PATH_MAX> folder_path;
std::array<char, PATH_MAX + NAME_MAX> path;

std::span<Chunk> chunks() { return {chunk_table.data(), chunk_count}; }

// It is opened for each use, since the program may close descriptors that it does not know.
UniqueFd open_new() {
  std::snprintf(path.data(), path.size(), "%s/%d-%lu%s", folder_path.data(), getpid(),
                now(CLOCK_REALTIME), file_extension);
  UniqueFd file(open(path.data(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  // The lock lasts as long as the mapping, and tells readers that the process lives.
  if (file) flock(file.get(), LOCK_EX);
  return file;
}

// A full disk would otherwise be a SIGBUS, and a limit a SIGXFSZ.
bool make_room(const UniqueFd& file, const Chunk& chunk) {
  if (!file) return false;
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  errno = chunk.offset + chunk.size > std::min<std::uint64_t>(limit.rlim_cur, max_size)
              ? EFBIG
              : posix_fallocate(file.get(), static_cast<off_t>(chunk.offset),
                                static_cast<off_t>(chunk.size));
  return errno == 0;
}

char* map(const UniqueFd& file, const Chunk& chunk) {
  if (!make_room(file, chunk)) return nullptr;
  void* memory = mmap(nullptr, chunk.size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(),
                      static_cast<off_t>(chunk.offset));
  return memory == MAP_FAILED ? nullptr : static_cast<char*>(memory);
}

bool add_chunk(const UniqueFd& file, std::uint64_t offset, std::uint64_t size) {
  Chunk chunk{.offset = offset, .size = size};
  chunk.memory = map(file, chunk);
  if (chunk.memory != nullptr) chunk_table[chunk_count++] = chunk;
  return chunk.memory != nullptr;
}

void stamp_header() {
  header().pid = getpid();
  header().started = now();
  header().epoch = now(CLOCK_REALTIME) - now();
  header().ended = 0;
  header().used = used;
}

void give_up(const char* action) {
  warn("cannot %s %s: %s; regions go uncounted, unless TIERWISE_REGIONS names a better folder",
       action, path.data(), std::strerror(errno));
  is_full = true;
}

bool make_folders(const char* folder) {
  std::snprintf(path.data(), path.size(), "%s", folder);
  for (char* slash = path.data(); (slash = std::strchr(slash + 1, '/')) != nullptr; *slash = '/') {
    *slash = '\0';
    mkdir(path.data(), 0777);
  }
  return (mkdir(folder, 0777) == 0 || errno == EEXIST) &&
         realpath(folder, folder_path.data()) != nullptr;
}

void copy_without_counts(const Chunk& chunk, char* copy) {
  const std::uint64_t size = std::min(chunk.size, used - chunk.offset);
  std::memcpy(copy, chunk.memory, size);
  for (std::uint64_t at = chunk.offset == 0 ? sizeof(FileHeader) : 0; at < size;) {
    auto* record = reinterpret_cast<Record*>(copy + at);
    if (record->kind == Kind::node) reinterpret_cast<NodeRecord*>(record)->tally = {};
    if (record->kind == Kind::counters) {
      std::memset(copy + at + sizeof(CountersRecord), 0, record->size - sizeof(CountersRecord));
    }
    at += record->size;
  }
}

}  // namespace

FileHeader& header() { return *reinterpret_cast<FileHeader*>(chunk_table[0].memory); }

bool create(const char* folder, const FileHeader& first) {
  if (!make_folders(folder) || !add_chunk(open_new(), 0, largest_page)) {
    give_up("create");
    return false;
  }
  header() = first;
  header().version = file_version;
  used = sizeof first;
  stamp_header();
  __atomic_thread_fence(__ATOMIC_RELEASE);
  header().magic = file_magic;
  return true;
}

void separate_from_parent() {
  const UniqueFd file = open_new();
  bool is_in_file = true;
  for (const Chunk& chunk : chunks()) {
    void* copy = is_in_file ? map(file, chunk) : nullptr;
    if (copy == nullptr) {
      if (std::exchange(is_in_file, false)) give_up("create");
      // Counters that are in use must still lead somewhere, but not to the parent's.
      mmap(chunk.memory, chunk.size, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
      continue;
    }
    copy_without_counts(chunk, static_cast<char*>(copy));
    if (chunk.offset == 0) static_cast<FileHeader*>(copy)->used = sizeof(FileHeader);
    mremap(copy, chunk.size, chunk.size, MREMAP_MAYMOVE | MREMAP_FIXED, chunk.memory);
  }
  if (is_in_file) stamp_header();
}

Record* reserve(Kind kind, std::uint64_t size) {
  size = round_up(size, record_alignment);
  const Chunk last = chunks().back();
  const std::uint64_t end = last.offset + last.size;
  if (!is_full && used + size > end) {
    const UniqueFd file(open(path.data(), O_RDWR | O_CLOEXEC));
    if (!add_chunk(file, end, std::max(end, round_up(size, largest_page)))) {
      give_up("extend");
    } else if (used < end) {
      auto* padding = reinterpret_cast<Record*>(last.memory + (used - last.offset));
      *padding = {Kind::padding, static_cast<std::uint32_t>(end - used)};
      publish(*padding);
    }
  }
  if (is_full) {
    header().lost_counts = 1;
    return nullptr;
  }
  auto* record =
      reinterpret_cast<Record*>(chunks().back().memory + (used - chunks().back().offset));
  *record = {kind, static_cast<std::uint32_t>(size)};
  return record;
}

std::uint64_t publish(const Record& record) {
  used += record.size;
  __atomic_store_n(&header().used, used, __ATOMIC_RELEASE);
  return used - record.size;
}

}  // namespace tierwise::regions::file
