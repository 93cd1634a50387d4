// Blocks that go to a tier of files, in whole or in part. Each has a mapping of its own, which the
// program's allocator never sees. These take the lock themselves, and keep errno.
#pragma once

#include "preload/observer.h"
#include "preload/place/ledgers.h"

namespace tierwise::place {

// Whether any tier is one of files. Set at start-up.
inline constinit bool has_files = false;

// Null if the program's allocator is to serve it.
void* serve_filed(SiteIndex site, preload::Request request) noexcept;
// For a block that is off the list of served ones.
void release_filed(void* block, std::size_t size) noexcept;

// Before the program does to pages what only anonymous memory does right.
void leave_files(void* address, std::size_t size) noexcept;
// The same, if `advice` is such a thing. True if it has been carried out instead.
bool advise_files(void* address, std::size_t size, int advice) noexcept;

void freeze_files() noexcept;
void thaw_files() noexcept;

// Spans a fork that runs no handlers, and so is made without the lock. No file is made meanwhile,
// nor later in a child that never leaves the scope.
class FrozenFiles {
 public:
  FrozenFiles() noexcept;
  FrozenFiles(const FrozenFiles&) = delete;
  FrozenFiles& operator=(const FrozenFiles&) = delete;
  ~FrozenFiles();
};

}  // namespace tierwise::place
