// What every study is run with.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace tierwise::bench {

struct Settings {
  unsigned repeats = 3;
  unsigned most_threads = UINT32_MAX;
  std::uint64_t most_bytes = UINT64_MAX;  // for a tier's arrays
  // Called before each run. It may throw, to end the bench.
  std::function<void(const std::string& doing)> progress = [](const std::string& /*doing*/) {};
};

// 1, 2, 8, 32 and so on, and `most`.
inline std::vector<unsigned> thread_counts(unsigned most) {
  std::vector<unsigned> counts;
  for (unsigned count = 1; count < most; count *= count == 1 ? 2 : 4) counts.push_back(count);
  counts.push_back(most);
  return counts;
}

inline std::string threads_text(std::size_t count) {
  return std::to_string(count) + (count == 1 ? " thread" : " threads");
}

}  // namespace tierwise::bench
