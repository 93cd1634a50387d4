#include "preload/place/host_book.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>

#include "base/resource_limits.h"

namespace tierwise::place {
namespace {

// How many used entries a newcomer tries before it takes a fresh one.
constexpr std::size_t probes = 8;

// System calls, as the C library's are hooked or are cancellation points.
UniqueFd open_book(const std::string& path, int flags) {
  return UniqueFd(syscall(SYS_openat, AT_FDCWD, path.c_str(),
                          O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | flags,
                          S_IRUSR | S_IWUSR));
}

void* map_shared(int file, std::size_t size, int protection) {
  const long pages = syscall(SYS_mmap, nullptr, size, protection, MAP_SHARED, file, 0L);
  return pages != -1 ? reinterpret_cast<void*>(pages) : nullptr;
}

flock byte_at(std::size_t index) {
  return {
      .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(index), .l_len = 1};
}

bool try_lock(int file, std::size_t index) {
  flock byte = byte_at(index);
  return fcntl(file, F_OFD_SETLK, &byte) == 0;
}

bool is_unlocked(int file, std::size_t index) {
  flock byte = byte_at(index);
  return fcntl(file, F_OFD_GETLK, &byte) == 0 && byte.l_type == F_UNLCK;
}

// Whoever else can write to it could starve us, or cut it short under our mapping.
bool is_private(const struct stat& file) {
  return S_ISREG(file.st_mode) && file.st_uid == geteuid() && file.st_nlink == 1 &&
         (file.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

// All of it now, or a full file system would raise SIGBUS later.
bool allocate(int file, std::size_t size) {
  return file_may_have(size) && TEMP_FAILURE_RETRY(syscall(SYS_fallocate, file, 0, 0L, size)) == 0;
}

}  // namespace

HostBook::~HostBook() {
  if (anchor_ != nullptr) syscall(SYS_munmap, anchor_, 1L);
  if (table_ != nullptr) syscall(SYS_munmap, table_, sizeof(Table));
}

// Children inherit this mapping, so it comes from an opening that holds no lock.
bool HostBook::map_table() {
  const UniqueFd file = open_book(path_, O_CREAT);
  if (!file || fstat(file.get(), &identity_) != 0) return false;
  if (!is_private(identity_)) {
    errno = EPERM;
    return false;
  }
  if (identity_.st_size < static_cast<off_t>(sizeof(Table)) && !allocate(file.get(), sizeof(Table)))
    return false;
  table_ = static_cast<Table*>(map_shared(file.get(), sizeof(Table), PROT_READ | PROT_WRITE));
  return table_ != nullptr;
}

UniqueFd HostBook::reopen() const {
  UniqueFd file = open_book(path_, 0);
  struct stat found{};
  if (file ? fstat(file.get(), &found) != 0 : errno != ENOENT) return {};
  if (found.st_dev == identity_.st_dev && found.st_ino == identity_.st_ino) return file;
  errno = ESTALE;
  return {};
}

HostBook::Entry* HostBook::lock_an_entry(int file, std::uint64_t ticket) {
  const std::size_t used = entries().size();
  for (std::size_t probe = 0; probe < (used < max_entries ? std::min(used, probes) : used);
       ++probe) {
    const std::size_t index = ((ticket * probes) + probe) % used;
    if (try_lock(file, index)) return &table_->entries[index];
  }
  for (std::size_t index = 0; (index = table_->extent++) < max_entries;) {
    if (try_lock(file, index)) return &table_->entries[index];
    if (errno != EAGAIN) return nullptr;
  }
  errno = EUSERS;
  return nullptr;
}

HostBook::Entry* HostBook::join(std::uint64_t budget, bool is_forked) noexcept {
  anchor_ = nullptr;
  if (table_ == nullptr && !map_table()) return nullptr;
  const UniqueFd file = reopen();
  if (!file) return nullptr;
  const std::uint64_t ticket = ++table_->last_ticket;
  Entry* const entry = lock_an_entry(file.get(), ticket);
  if (entry == nullptr) return nullptr;
  entry->ticket = 0;
  anchor_ = map_shared(file.get(), 1, PROT_NONE);
  if (anchor_ == nullptr || syscall(SYS_madvise, anchor_, 1L, MADV_DONTFORK) != 0) return nullptr;
  entry->budget = budget;
  entry->held = 0;
  entry->is_forked = is_forked;
  entry->is_short = false;
  entry->ticket = ticket;
  return entry;
}

// A ticket is set only under its lock. So if that is free afterwards, the ticket's owner has ended.
void HostBook::clear_ended(std::uint64_t budget) noexcept {
  const UniqueFd file = reopen();
  if (!file) return;
  visit(budget, [&](Entry& entry) {
    std::uint64_t ticket = entry.ticket;
    if (is_unlocked(file.get(), &entry - table_->entries.data()))
      entry.ticket.compare_exchange_strong(ticket, 0);
  });
}

}  // namespace tierwise::place
