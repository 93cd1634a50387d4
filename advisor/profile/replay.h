// Plays one trace in time order, and gives each sample to the block that was at its address then.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "advisor/perf/joined_reader.h"
#include "advisor/profile/block.h"
#include "advisor/profile/catalog.h"
#include "advisor/profile/cost.h"
#include "advisor/profile/sites.h"

namespace tierwise::advisor {

// The samples of a forked child that are in none of its own blocks. Its parent's replay looks them
// up on reaching the fork, so no heap is ever copied.
struct Fork {
  struct Stray {
    trace::Sample sample;
    Nanoseconds time = 0;
    bool in_heap = false;       // the child's own blocks surround it
    std::uint32_t process = 0;  // that took the sample: its ReplayOptions::process
  };

  Nanoseconds time = 0;
  std::vector<Stray> strays;
  std::unordered_map<std::uint64_t, Nanoseconds>
      freed;                     // when the child let go of what it inherited
  std::uint64_t file_bytes = 0;  // resident in it and its descendants; shared pages count there
};

// The samples on memory that no object bears.
struct Unattributed {
  Tally no_address;
  Tally allocator;  // its bookkeeping, and blocks too short-lived to be recorded
  Tally unknown;

  void operator+=(const Unattributed& other) {
    no_address += other.no_address;
    allocator += other.allocator;
    unknown += other.unknown;
  }
  [[nodiscard]] Tally sum() const {
    Tally all = no_address;
    all += allocator;
    all += unknown;
    return all;
  }
};

// The most that the kernel reported for a process, beside the peak of its objects.
struct Residence {
  trace::Resident resident;
  std::uint64_t object_bytes = 0;  // touched or not

  [[nodiscard]] std::uint64_t attributed_bytes() const {
    return std::min(object_bytes, resident.anonymous_bytes);
  }
  [[nodiscard]] std::uint64_t other_bytes() const {
    return resident.anonymous_bytes - attributed_bytes();
  }
};

struct ProcessProfile {
  ModuleId executable{};
  Nanoseconds end_time = 0;
  std::uint64_t page_size = 0;
  Load peak;
  Residence residence;
  std::vector<SiteUse> sites;
  // By forked descendant: the Catalog's sites that it wrote to, and so has a copy of.
  std::map<std::uint32_t, std::set<std::uint32_t>> copies;
  bool hooks_bypassed = false;

  trace::Source source;
  std::uint64_t samples = 0;
  std::uint64_t tracer_samples = 0;
  Unattributed unattributed;
  Fork fork;  // for the parent's replay

  trace::Lost lost;
  std::uint64_t untraced_processes = 0;
  bool ended = false;
};

struct ReplayOptions {
  std::vector<Fork> children;
  bool has_parent = false;          // whose replay is still to come
  std::optional<trace::Cost> cost;  // if set, samples of other kinds are left out
  std::uint32_t process = 0;        // tells it from the others of its run
};

ProcessProfile replay(JoinedReader& reader, Catalog& catalog, const Rules& rules,
                      ReplayOptions options);

}  // namespace tierwise::advisor
