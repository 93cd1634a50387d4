// Whether blocks may come from a heap other than the program's: our pools, or memkind's. Code that
// hands such a block to the program's allocator, behind our hooks, would crash.
#pragma once

#include <atomic>

#include "preload/modules.h"
#include "preload/place/sizes.h"

namespace tierwise::place {

inline constinit std::atomic<bool> redirects = false;

// The small requests whose stacks are worth a look. There are none unless `redirects`.
inline constinit BySize<std::atomic<bool>> small_requests{};

bool next_allocator_is_glibcs() noexcept;

// These run under the lock. The first looks at the modules that are loaded, and the second at one
// that came later.
void start_redirecting() noexcept;
void check_imports(const preload::Module& module) noexcept;
// Says "`who` `does` `what`", the first time.
void stop_redirecting(const char* who, const char* does, const char* what) noexcept;

}  // namespace tierwise::place
