// A plan says which tier each site's blocks belong in. docs/plans.md describes its file.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "plan/subset.h"
#include "trace/ids.h"

namespace tierwise::plan {

inline constexpr std::int64_t format_version = 1;

// Every machine resolves these two; other names come from a tiers file.
inline constexpr std::string_view fast = "fast";
inline constexpr std::string_view slow = "slow";

// Starts the comments that end a plan: see advisor/refresh/sources.h.
inline constexpr std::string_view source_row = "#@ ";

// Modules are matched by build id, wherever they are installed. The name is for messages, and to
// notice another build of the same program.
struct Module {
  std::string name;  // without its folder
  std::string build_id;
  bool executable = false;  // libplace.so acts only in these
};

struct Budget {
  std::string tier;
  std::uint64_t bytes = 0;  // for all of the job's processes on one host
  // The most that the plan's sites hold in the tier at one moment, on one host. If 0, the sum of
  // their quotas.
  std::uint64_t planned = 0;
};

// A range of each block, as fractions of its size, so that it scales with the block.
struct Part {
  double begin = 0;
  double end = 1;

  bool operator==(const Part&) const = default;
};

inline constexpr std::size_t max_parts = 256;  // of one site, and so is the next
inline constexpr std::size_t max_ranges = 256;
inline constexpr std::size_t max_planned_sites = 100'000;

struct Site {
  std::string name;
  std::string comment;  // written above the site, never read back
  ObjectKind kind = ObjectKind::heap;
  // Innermost first; `module` indexes Plan::modules. A stack matches if it starts with these, and
  // the longest match wins. A static has its address here, and the main stack main_stack_frames.
  std::vector<Frame> frames;
  std::string tier;
  std::uint32_t rank = 0;       // 1 is the most deserving
  std::uint64_t quota = 0;      // bytes of the tier's budget that each process keeps for it
  std::uint32_t processes = 1;  // on one host, that held this site's blocks at the same time
  // The requests that the trace saw, which the size filter is derived from. A static's size,
  // and the depth to which a stack is placed, are in max_size.
  std::uint64_t min_size = 0;
  std::uint64_t max_size = 0;
  Subset subset;  // tells it from other heap sites with the same frames
  // What `tier` gets of a heap block or a static: disjoint, the most deserving first. If empty,
  // all.
  std::vector<Part> parts;
  std::string rest{slow};  // the tier of what lies outside the parts
};

struct Plan {
  std::string comment;  // written at the top, never read back
  std::vector<Module> modules;
  std::vector<Budget> budgets;  // the slowest tier needs none
  std::string unseen{slow};     // the tier of sites that the plan does not list
  bool size_filter = true;
  bool pack_small = true;       // whether blocks under 4 KiB are placed
  std::uint32_t processes = 1;  // of its executables, that ran on one host at the same time
  std::vector<Site> sites;
  // Where a parsed plan first names each tier: only the machine can tell whether it exists.
  std::map<std::string, std::size_t> tier_lines;
};

// Throws Error with `file_name`, line and cause.
Plan parse_plan(std::string_view text, const std::string& file_name);

// The modules alone, without reading the sites: all that a program outside the plan needs.
std::vector<Module> parse_modules(std::string_view text, const std::string& file_name);

std::string format_plan(const Plan& plan);

// "0:1a2b 1:2724a"
std::string format_frames(const std::vector<Frame>& frames);

// "3 7-9 12-"
std::string format_ranges(const Subset& subset);

}  // namespace tierwise::plan
