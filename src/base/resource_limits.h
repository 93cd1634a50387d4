// A process's resource limits.
#pragma once

#include <sys/resource.h>

#include <cerrno>
#include <cstdint>

namespace tierwise {

// Ask first, as passing `ulimit -f` raises SIGXFSZ. If not, errno is EFBIG.
inline bool file_may_have(std::uint64_t size) noexcept {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur) return true;
  errno = EFBIG;
  return false;
}

// The remedy for errno: `usual`, unless the call ran into a limit.
inline const char* remedy_or(const char* usual) noexcept {
  switch (errno) {
    case EMFILE:
      return "raise ulimit -n";
    case ENFILE:
      return "have fs.file-max raised";
    case EFBIG:
      return "raise ulimit -f";
    case ENOMEM:
      return "raise ulimit -v";
    case ENOSPC:
    case EDQUOT:
      return "free space there";
    default:
      return usual;
  }
}

}  // namespace tierwise
