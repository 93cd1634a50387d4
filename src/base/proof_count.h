// A job that forks for a week must not fill the disk with statistics for `tierwise run`. So each
// process adds a byte to a file beside them, and writes none once that is longer than the limit.
#pragma once

#include <cstddef>

namespace tierwise {

inline constexpr const char* proof_count_name = "count";
inline constexpr std::size_t max_proof_files = 4096;

}  // namespace tierwise
