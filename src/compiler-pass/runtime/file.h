// This process's file. Counters live in it, so a monitor can watch them and a kill loses none.
// All of these are called under the lock.
#pragma once

#include <string_view>

#include "compiler-pass/file_format.h"

namespace tierwise::regions::file {

// Fills in what `header` lacks. False, with a warning, if there can be no file.
bool create(const char* folder, const FileHeader& header);

// Gives a forked child a file of its own at the same addresses, with the same records and no
// counts.
void separate_from_parent();

FileHeader& header();

// Zeroed, and unseen until it is published. Null if there is no room.
Record* reserve(Kind kind, std::uint64_t size);
// Returns the offset of the reserved record.
std::uint64_t publish(const Record& record);

// Returns the copy and sets `offset`; or null. `extra` zero bytes follow the `tail`.
template <class Fixed>
Fixed* append(Kind kind, Fixed fixed, std::uint64_t& offset, std::string_view tail = {},
              std::uint64_t extra = 0) {
  Record* record = reserve(kind, sizeof fixed + tail.size() + extra);
  if (record == nullptr) return nullptr;
  fixed.record = *record;
  auto* copy = reinterpret_cast<Fixed*>(record);
  *copy = fixed;
  std::char_traits<char>::copy(reinterpret_cast<char*>(copy + 1), tail.data(), tail.size());
  offset = publish(*record);
  return copy;
}

}  // namespace tierwise::regions::file
