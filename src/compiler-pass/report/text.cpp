#include <algorithm>

#include "base/printable.h"
#include "base/size.h"
#include "compiler-pass/report/formats.h"
#include "symbols/short_name.h"

namespace tierwise::regions {
namespace {

constexpr std::size_t most_threads = 16;
constexpr std::size_t most_callees = 5;

std::string size(double bytes) {
  return format_size(static_cast<std::uint64_t>(std::min(bytes, 0x1p63)));
}

std::string rate(const Totals& totals, std::optional<double> bytes) {
  const auto bandwidth = totals.bandwidth(bytes);
  return bandwidth ? size(*bandwidth) + "/s" : "-";
}

std::string duration(double seconds) {
  if (seconds >= 1) return fmt::format("{:.2f} s", seconds);
  return seconds >= 1e-3 ? fmt::format("{:.2f} ms", seconds * 1e3)
                         : fmt::format("{:.2f} us", seconds * 1e6);
}

std::string percent(double part, double whole) {
  return fmt::format("{:.0f}%", whole > 0 ? 100 * part / whole : 0);
}

std::string place_of(const Source& source) {
  return printable(source.file) + (source.line == 0 ? "" : fmt::format(":{}", source.line));
}

std::string function_name(const std::string& name) { return printable(symbols::short_name(name)); }

std::string line(std::string_view label, const std::string& text) {
  return fmt::format("  {:<14}{}\n", label, text);
}

std::string summary(const RegionReport& region) {
  const Work& work = region.work;
  std::string executions = fmt::format("{}", region.executions);
  if (region.recursive_executions != 0) {
    executions += fmt::format(", {} of them recursive", region.recursive_executions);
  }
  if (region.is_sampled) {
    executions += fmt::format(" ({} counted; totals are estimates)", region.counted_executions);
  }
  const auto traffic = [&](double bytes, double count, const char* accesses) {
    return fmt::format("{} in {:.0f} {}, {}", size(bytes), count, accesses, rate(region, bytes));
  };
  const double all = work.operations();
  return line("executions", executions) +
         line("time",
              region.is_unfinished
                  ? "unknown: the process died in it, or threads that it started outlived it"
                  : fmt::format("{} ({} without our cost)", duration(region.seconds),
                                duration(region.corrected_seconds))) +
         line("read", traffic(work.bytes_read, work.loads, "loads")) +
         line("written", traffic(work.bytes_written, work.stores, "stores")) +
         line("stack", fmt::format("{} read, {} written", size(work.stack_bytes_read),
                                   size(work.stack_bytes_written))) +
         line("operations",
              fmt::format("{:.0f}: {} memory, {} integer, {} floating point, {} control flow", all,
                          percent(work.accesses(), all), percent(work.integer, all),
                          percent(work.floating_point, all), percent(work.control_flow, all)));
}

std::string events(const RegionReport& region) {
  std::string text;
  for (const auto& [name, count] : region.events) {
    text += line(text.empty() ? "events" : "", fmt::format("{:.0f} {}", count, printable(name)));
  }
  if (!region.dram_bytes) return text;
  return text + line("DRAM", size(*region.dram_bytes) + ", " + rate(region, region.dram_bytes));
}

std::string unfollowed_calls(const RegionReport& region) {
  std::map<std::string, double> by_callee;
  for (const auto& [call, count] : region.unfollowed_calls) {
    by_callee[call.name.starts_with('(') ? call.name + " at " + place_of(call.source)
                                         : function_name(call.name)] += count;
  }
  std::vector<std::pair<std::string, double>> ranked(by_callee.begin(), by_callee.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  std::string text;
  for (const auto& [callee, count] :
       std::span(ranked).first(std::min(ranked.size(), most_callees))) {
    text += fmt::format("{}{} ({:.0f})", text.empty() ? "" : ", ", callee, count);
  }
  if (ranked.size() > most_callees)
    text += fmt::format(", and {} more", ranked.size() - most_callees);
  return text.empty() ? text : line("not followed", text);
}

std::string threads(const RegionReport& region) {
  if (region.threads.size() < 2) return "";
  std::string text =
      line("threads", fmt::format("{}; the busiest is {} above the mean in bytes, {} in operations",
                                  region.threads.size(), percent(region.imbalance(&Work::bytes), 1),
                                  percent(region.imbalance(&Work::operations), 1)));
  constexpr const char* row = "  {:>10} {:>11} {:>11} {:>10} {:>10} {:>12} {:>12}\n";
  text += fmt::format(row, "thread", "executions", "time", "read", "written", "reading", "writing");
  const std::size_t shown = std::min(region.threads.size(), most_threads);
  for (const ThreadReport& thread : std::span(region.threads).first(shown)) {
    text +=
        fmt::format(row, thread.tid, thread.executions, duration(thread.seconds),
                    size(thread.work.bytes_read), size(thread.work.bytes_written),
                    rate(thread, thread.work.bytes_read), rate(thread, thread.work.bytes_written));
  }
  if (shown == region.threads.size()) return text;
  return text + fmt::format("  and {} more, in --format json\n", region.threads.size() - shown);
}

std::string rankings(const RegionReport& region, std::size_t top) {
  constexpr const char* row = "  {:>6} {:>10} {:>10} {:>11}  {}\n";
  const auto rank = [&](const Work& work, const std::string& name) {
    return fmt::format(row, percent(work.bytes(), region.work.bytes()), size(work.bytes_read),
                       size(work.bytes_written),
                       percent(work.operations(), region.work.operations()), name);
  };
  std::string text = "\n" + fmt::format(row, "bytes", "read", "written", "operations", "function");
  const auto functions = region.ranked_functions();
  for (const auto& [function, work] : std::span(functions).first(std::min(top, functions.size()))) {
    text +=
        rank(work, fmt::format("{} ({})", function_name(function.name), place_of(function.source)));
  }
  text += "\n" + fmt::format(row, "bytes", "read", "written", "operations", "block");
  const auto blocks = region.ranked_blocks();
  for (const auto* block : std::span(blocks).first(std::min(top, blocks.size()))) {
    const BlockName& name = block->first;
    const std::string to =
        name.last_line > name.source.line ? fmt::format("-{}", name.last_line) : "";
    text +=
        rank(block->second.work, fmt::format("{}{} ({} of {})", place_of(name.source), to,
                                             label_of(name), function_name(name.function.name)));
  }
  return text;
}

}  // namespace

std::string as_text(const Report& report, std::optional<std::size_t> top) {
  std::string text = printable(report.program);
  if (report.processes > 1) text += fmt::format(", {} processes", report.processes);
  text += report.is_running ? ", still running\n" : "\n";
  if (report.lost_counts) text += "Counts are short: there was no room for some of them.\n";
  if (report.lost_events) text += "Events are short: some threads could not count them.\n";
  if (report.regions.empty()) {
    text += "No region has run. To find what to mark, run it with TIERWISE_REGIONS_WHOLE=1.\n";
  }
  for (const RegionReport& region : report.regions) {
    text += fmt::format("\n{} ({})\n", printable(region.name), place_of(region.source)) +
            summary(region) + events(region) + unfollowed_calls(region) + threads(region);
    const std::size_t ranks = top.value_or(region.name == whole_program_name ? usual_top : 0);
    if (ranks != 0) text += rankings(region, ranks);
  }
  return text;
}

}  // namespace tierwise::regions
