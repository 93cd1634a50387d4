// A table that all of a user's placed processes on one host share: a file of fixed size, with an
// entry for each process and tier.
//
// Nobody ever waits. An entry has one writer, who holds a lock on its byte of the file. A mapping
// keeps that lock in place of a descriptor, so it falls when the process ends or execs, and then
// anyone may clear the entry.
//
// This runs in fork handlers too: no exceptions, and no calls that may allocate.
#pragma once

#include <sys/stat.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <string>

#include "base/unique_fd.h"

namespace tierwise::place {

class HostBook {
 public:
  struct Entry {
    std::atomic<std::uint64_t> ticket;  // 0 if vacant; set last, and never the same twice
    std::atomic<std::uint64_t> budget;  // which one it draws on
    std::atomic<std::uint64_t> held;
    std::atomic<bool> is_forked;
    std::atomic<bool> is_short;  // of its fair share
  };

  explicit HostBook(std::string path) : path_(std::move(path)) {}
  HostBook(const HostBook&) = delete;
  HostBook& operator=(const HostBook&) = delete;
  ~HostBook();

  // A new entry, or null with errno. A forked child needs one of its own.
  Entry* join(std::uint64_t budget, bool is_forked) noexcept;

  // The rest needs a join() that succeeded.
  void visit(std::uint64_t budget, auto visitor) const {
    for (Entry& entry : entries()) {
      if (entry.ticket != 0 && entry.budget == budget) visitor(entry);
    }
  }
  void clear_ended(std::uint64_t budget) noexcept;
  [[nodiscard]] std::uint64_t last_ticket() const { return table_->last_ticket; }
  // Counts the times that any process fell short.
  [[nodiscard]] std::atomic<std::uint64_t>& pleas() const { return table_->pleas; }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  static constexpr std::size_t max_entries = 4094;

  // All zeros is empty.
  struct Table {
    std::atomic<std::uint64_t> last_ticket;
    std::atomic<std::uint64_t> pleas;
    std::atomic<std::uint64_t> extent;  // no later entry has been used
    alignas(64) std::array<Entry, max_entries> entries;
  };

  [[nodiscard]] std::span<Entry> entries() const {
    return std::span(table_->entries).first(std::min<std::size_t>(table_->extent, max_entries));
  }
  bool map_table();
  [[nodiscard]] UniqueFd reopen() const;
  Entry* lock_an_entry(int file, std::uint64_t ticket);

  std::string path_;
  struct stat identity_{};
  Table* table_ = nullptr;
  void* anchor_ = nullptr;  // the mapping that keeps the lock
};

}  // namespace tierwise::place
