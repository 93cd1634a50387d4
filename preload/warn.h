#pragma once

namespace tierwise::preload {

// Notes which file is the standard error stream.
void remember_stderr() noexcept;

// Writes "tierwise: " and the message as one line. Stays silent if the program has since given
// descriptor 2 to another file, or if a process of its family has said the same. Raises no SIGPIPE.
[[gnu::cold, gnu::format(printf, 1, 2)]] void warn(const char* format, ...) noexcept;

// For faults that bring on others: only the family's first is said.
[[gnu::cold, gnu::format(printf, 1, 2)]] void warn_once(const char* format, ...) noexcept;

}  // namespace tierwise::preload
