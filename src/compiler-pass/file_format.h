// The file that a process counts in, through a shared mapping: a header, then records, which name
// each other by their offsets.
//
// Invariant: a record below `used` is whole and refers only to earlier ones. From then on only its
// counts and times change.
#pragma once

#include <array>
#include <cstdint>

namespace tierwise::regions {

inline constexpr std::array<char, 8> file_magic{'T', 'W', 'R', 'E', 'G', 'I', 'O', 'N'};
inline constexpr std::uint64_t file_version = 1;  // of shape.h too
inline constexpr const char* file_extension = ".regions";
inline constexpr const char* default_folder = "tierwise-regions";
inline constexpr const char* whole_program_name = "(whole program)";

// Threads never share a cache line.
inline constexpr std::uint64_t record_alignment = 128;
inline constexpr unsigned max_events = 8;

struct alignas(record_alignment) FileHeader {
  std::array<char, 8> magic;
  std::uint64_t version;
  std::uint64_t used;
  std::uint64_t pid;
  std::uint64_t epoch;  // makes a time in this file one since 1970
  std::uint64_t started;
  std::uint64_t ended;       // 0 unless the process has called exit
  std::uint64_t period;      // every such execution is counted
  std::uint64_t clock_cost;  // what reading the clock adds to a span
  std::uint64_t lost_counts;
  std::uint64_t lost_events;
  std::uint64_t event_count;
  std::uint64_t dram_event;  // past the last event if none stands for traffic to DRAM
  std::uint64_t line_size;
  std::array<char, 192> run;
  std::array<char, 64> program;
  std::array<std::array<char, 96>, max_events> event_names;
};

enum class Kind : std::uint32_t { padding, region, function, thread, node, counters };

struct Record {
  Kind kind;
  std::uint32_t size;
};

// Followed by the name and the file, each with its NUL.
struct RegionRecord {
  Record record;
  std::uint64_t line;
};

// Followed by the shape.
struct FunctionRecord {
  Record record;
  std::uint64_t shape_size;
};

struct ThreadRecord {
  Record record;
  std::uint64_t tid;
};

// The events, after the time for which they were enabled and that for which they really ran.
using EventValues = std::array<std::uint64_t, 2 + max_events>;

// Times and events leave out those of nested regions.
struct Tally {
  struct Mode {
    std::uint64_t executions;
    std::uint64_t time;
    std::uint64_t spans;  // for which the clock was read
  };

  std::array<Mode, 2> modes;  // uncounted, then counted
  std::uint64_t reentries;    // of the region while it was open
  std::uint64_t first;
  std::uint64_t last;
  std::uint64_t running_since;  // 0 unless the thread is here now
  std::uint64_t running_mode;
  EventValues events;
};

// One thread in one region, within one chain of enclosing regions.
struct NodeRecord {
  Record record;
  std::uint64_t thread;
  std::uint64_t parent;  // 0 for an outermost region
  std::uint64_t region;  // 0 for a worker, which does the work of its parent's region
  Tally tally;
};

// Followed by the counters.
struct CountersRecord {
  Record record;
  std::uint64_t node;
  std::uint64_t function;
  std::uint64_t on_stack;
};

}  // namespace tierwise::regions
