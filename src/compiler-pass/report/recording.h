// Reads the files that processes count in. They may be live, cut short or damaged.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler-pass/file_format.h"
#include "compiler-pass/shape.h"

namespace tierwise::regions {

// Records are keyed by their offsets, and every reference and index in them has been checked.
struct Recording {
  struct Region {
    std::string name;
    std::string file;
    std::uint64_t line = 0;
  };

  struct Counters {
    CountersRecord record;
    std::vector<std::uint64_t> values;  // by the counters' numbers, so the first is unused
  };

  FileHeader header{};
  bool is_running = false;
  std::uint64_t read_at = 0;  // on the process's clock
  std::map<std::uint64_t, Region> regions;
  std::map<std::uint64_t, Shape> functions;
  std::map<std::uint64_t, std::uint64_t> tids;
  std::map<std::uint64_t, NodeRecord> nodes;
  std::vector<Counters> counters;
};

template <std::size_t Size>
std::string text_in(const std::array<char, Size>& field) {
  const std::string_view whole(field.data(), Size);
  return std::string(whole.substr(0, whole.find('\0')));
}

// Throws Error.
Recording read_recording(const std::filesystem::path& path);

// The files of the run that started last, in the order of their starts. Throws Error.
std::vector<std::filesystem::path> latest_run(const std::filesystem::path& folder);

}  // namespace tierwise::regions
