// What the counts of a run come to. Everything includes nested regions, and is scaled up to all
// executions where only some were counted.
#pragma once

#include <optional>
#include <span>

#include "compiler-pass/report/recording.h"

namespace tierwise::regions {

// The first four leave out the stack.
struct Work {
  double loads = 0;
  double stores = 0;
  double bytes_read = 0;
  double bytes_written = 0;
  double stack_loads = 0;
  double stack_stores = 0;
  double stack_bytes_read = 0;
  double stack_bytes_written = 0;
  double integer = 0;
  double floating_point = 0;
  double control_flow = 0;

  void add(const Work& other, double factor = 1);
  [[nodiscard]] double bytes() const { return bytes_read + bytes_written; }
  [[nodiscard]] double accesses() const { return loads + stores + stack_loads + stack_stores; }
  [[nodiscard]] double operations() const {
    return accesses() + integer + floating_point + control_flow;
  }
};

inline constexpr std::array<std::pair<const char*, double Work::*>, 11> work_fields{{
    {"loads", &Work::loads},
    {"stores", &Work::stores},
    {"bytes_read", &Work::bytes_read},
    {"bytes_written", &Work::bytes_written},
    {"stack_loads", &Work::stack_loads},
    {"stack_stores", &Work::stack_stores},
    {"stack_bytes_read", &Work::stack_bytes_read},
    {"stack_bytes_written", &Work::stack_bytes_written},
    {"integer", &Work::integer},
    {"floating_point", &Work::floating_point},
    {"control_flow", &Work::control_flow},
}};

struct Source {
  std::string file;
  std::uint64_t line = 0;

  auto operator<=>(const Source&) const = default;
};

struct FunctionName {
  std::string name;
  Source source;

  auto operator<=>(const FunctionName&) const = default;
};

struct BlockName {
  FunctionName function;
  std::uint64_t number = 0;
  std::uint64_t part = 0;
  Source source;
  std::uint64_t last_line = 0;

  auto operator<=>(const BlockName&) const = default;
};

struct BlockWork {
  double runs = 0;
  Work work;
};

using Blocks = std::map<BlockName, BlockWork>;

// Of a region, or of one thread in it.
struct Totals {
  std::uint64_t executions = 0;
  std::uint64_t counted_executions = 0;
  std::uint64_t recursive_executions = 0;  // are among both
  double seconds = 0;
  double corrected_seconds = 0;  // as if nothing had been counted
  bool is_unfinished = false;    // the process died in it, at a time that nobody noted
  Work work;
  std::map<std::string, double> events;
  std::optional<double> dram_bytes;
  Blocks blocks;

  // Per corrected second. None where the time is not known.
  [[nodiscard]] std::optional<double> bandwidth(std::optional<double> bytes) const;
};

struct ThreadReport : Totals {
  std::uint64_t pid = 0;
  std::uint64_t tid = 0;
};

struct RegionReport : Totals {
  std::string name;
  Source source;
  bool is_sampled = false;  // it, or a region within it
  std::vector<ThreadReport> threads;
  std::map<FunctionName, double> unfollowed_calls;  // by callee and the place of the call

  // By how much the busiest thread exceeds the mean, as a fraction.
  [[nodiscard]] double imbalance(double (Work::*measure)() const) const;
  // Both with the most bytes first.
  [[nodiscard]] std::vector<std::pair<FunctionName, Work>> ranked_functions() const;
  [[nodiscard]] std::vector<const Blocks::value_type*> ranked_blocks() const;
};

struct Report {
  std::string program;
  std::size_t processes = 0;
  bool is_running = false;
  bool lost_counts = false;
  bool lost_events = false;
  std::vector<RegionReport> regions;  // the longest first
};

Report make_report(std::span<const Recording> recordings);

}  // namespace tierwise::regions
