// A machine's kinds of memory, fastest first. docs/plans.md describes the file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tierwise::plan {

inline constexpr std::size_t max_tiers = 64;
inline constexpr std::uint32_t max_nodes = 1024;  // the most that Linux can be built for

// The tier that a program's pages land in when nobody places them.
inline constexpr std::string_view default_memory = "dram";

inline constexpr const char* start_from_discovery =
    "`tierwise tiers` prints a tiers file to start from";

enum class Backend : std::uint8_t { nodes, memkind, hugepages, dax_kmem, file };

struct Tier {
  std::string name;                  // in lower case
  std::vector<std::uint32_t> nodes;  // the kernel's numbers, rising
  std::uint64_t capacity = 0;        // of all its nodes; 0 if unknown
  Backend backend = Backend::nodes;
  std::optional<double> latency;           // in nanoseconds, from the nearest CPUs
  std::optional<std::uint64_t> bandwidth;  // in bytes a second, of all its nodes
  // Of one access that misses the caches, in any unit that all tiers share.
  std::optional<double> load_cost;
  std::optional<double> store_cost;
  std::string folder;  // of the `file` back end; absolute

  bool operator==(const Tier&) const = default;
};

// Takes any letter case. Throws Error.
Backend parse_backend(std::string_view name);
std::string_view backend_name(Backend backend);

// Reads a load or store cost: "4", "2.5" or "300 ns". Throws Error.
double parse_cost(std::string_view text);

// A size above 0, which would stand for an unknown one. Throws Error.
std::uint64_t parse_capacity(std::string_view text);

// Appends the next slower tier. Throws Error if its name is taken, or it is plainly misplaced.
void add_tier(std::vector<Tier>& tiers, Tier tier);

// At least one tier. Throws Error with `file_name`, line and cause.
std::vector<Tier> parse_tiers(std::string_view text, const std::string& file_name);
std::vector<Tier> read_tiers(const std::string& path);

std::string format_tiers(const std::vector<Tier>& tiers);

}  // namespace tierwise::plan
