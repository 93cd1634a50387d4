#include "advisor/profile/runs.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "advisor/profile/launches.h"
#include "base/error.h"
#include "base/parts.h"
#include "base/shell.h"
#include "trace/reader.h"

namespace tierwise::advisor {
namespace {

namespace fs = std::filesystem;

using Run = std::vector<TraceFile>;  // oldest process first

constexpr const char* record_one = "record one with LD_PRELOAD=libtrace.so ./app";

void check_count(std::size_t traces, const std::string& where) {
  constexpr std::size_t max_traces = 100'000;
  if (traces <= max_traces) return;
  throw Error(fmt::format("{} passes the limit of {} traces", where, max_traces),
              "move older runs away, or name the traces of some of the ranks");
}

Nanoseconds start_date(const TraceFile& file) { return file.process.start_date; }

bool wait_for(const fs::path& path, Nanoseconds deadline) {
  return trace::wait_until_written(path, deadline - std::min(deadline, now()));
}

TraceFile open_trace(const fs::path& path, Nanoseconds deadline) {
  std::error_code failure;
  if (!is_regular_file(path, failure)) {
    throw Error(failure ? with_errno("cannot open " + path.string(), failure.value())
                        : path.string() + " is not a Tierwise trace",
                record_one);
  }
  try {
    return {path, trace::Reader(path).process()};
  } catch (const Error&) {
    // Its writer may only just have created it.
    wait_for(path, deadline);
    return {path, trace::Reader(path).process()};
  }
}

// As when the user has exported LD_PRELOAD.
bool is_our_own(const trace::Process& process) {
  const fs::path name = fs::path(process.executable).filename();
  return name == file_name(Part::advisor) || name == file_name(Part::tierwise);
}

// Newest first.
std::vector<Run> runs_in(const fs::path& folder, Nanoseconds deadline, Notes& notes) {
  std::error_code failure;
  std::set<fs::path> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, failure)) {
    if (entry.path().extension() == ".trace") paths.insert(entry.path());
    check_count(paths.size(), folder.native());
  }
  if (failure) {
    throw Error(with_errno("cannot read " + folder.string(), failure.value()), "check its owner");
  }

  std::vector<TraceFile> files;
  Notes skipped;
  for (const fs::path& path : paths) {
    try {
      TraceFile file = open_trace(path, deadline);
      if (!is_our_own(file.process)) files.push_back(std::move(file));
    } catch (const Error& error) {
      if (files.empty() && path == *paths.rbegin()) throw;
      skipped.push_back(std::string("skipped a file: ") + error.what());
    }
  }
  if (files.empty()) throw Error(folder.string() + " holds no trace", record_one);
  add_some(notes, skipped, "files were skipped");

  join_launches(files);
  std::map<std::string, Run> by_name;
  for (TraceFile& file : files) by_name[file.process.run].push_back(std::move(file));
  std::vector<Run> runs;
  for (auto& [name, run] : by_name) {
    std::ranges::stable_sort(run, {}, start_date);
    runs.push_back(std::move(run));
  }
  std::ranges::stable_sort(runs, std::greater{}, [](const Run& run) { return start_date(run[0]); });
  return runs;
}

std::string describe(const Run& run) {
  const trace::Process& first = run[0].process;
  return fmt::format("{}, {:%F %T}", fs::path(first.executable).filename().string(),
                     fmt::localtime(static_cast<std::time_t>(first.start_date / second)));
}

// The arguments that select just this run, if a pattern does.
std::string arguments_for(const Run& run, std::span<const Run> all) {
  if (run.size() == 1) return as_shell_argument(run[0].path);
  std::string prefix = run[0].path.string();
  for (const TraceFile& file : run) {
    prefix.erase(std::ranges::mismatch(prefix, file.path.native()).in1, prefix.end());
  }
  const auto matches = [&](const TraceFile& file) {
    return file.path.native().starts_with(prefix);
  };
  const auto matched = std::ranges::count_if(
      all, [&](const Run& other) { return std::ranges::any_of(other, matches); });
  return matched == 1 ? as_shell_argument(prefix) + "*.trace" : "FILE...";
}

Run newest_run(const fs::path& folder, Nanoseconds deadline, Notes& notes) {
  std::vector<Run> runs = runs_in(folder, deadline, notes);
  if (runs.size() > 1) {
    notes.push_back(fmt::format(
        "took the newest of {} runs in {} ({}); for the one before ({}), name its traces: "
        "advisor {}",
        runs.size(), folder.string(), describe(runs[0]), describe(runs[1]),
        arguments_for(runs[1], runs)));
  }
  return std::move(runs[0]);
}

}  // namespace

std::vector<TraceFile> select_traces(std::span<const fs::path> inputs, Nanoseconds patience,
                                     Notes& notes) {
  const Nanoseconds deadline = now() + patience;
  std::vector<TraceFile> files;
  // Not by path, as a file may have been copied.
  std::set<std::tuple<std::string, std::string, std::uint32_t, Nanoseconds, std::string>> seen;
  Notes unfinished;
  for (const fs::path& input : inputs) {
    std::error_code ignored;
    for (TraceFile& file : is_directory(input, ignored) ? newest_run(input, deadline, notes)
                                                        : Run{open_trace(input, deadline)}) {
      const trace::Process& process = file.process;
      if (!seen.emplace(process.run, process.host, process.pid, process.start_time,
                        process.executable)
               .second)
        continue;
      if (!wait_for(file.path, deadline)) {
        unfinished.push_back(file.path.string() +
                             " is still being written; run advisor again when its program ends");
      }
      files.push_back(std::move(file));
      check_count(files.size(), "this job");
    }
  }
  add_some(notes, unfinished, "traces are still being written");
  join_launches(files);
  std::set<std::string> runs;
  for (const TraceFile& file : files) runs.insert(file.process.run);
  if (runs.size() > 1) {
    notes.push_back(fmt::format(
        "these traces are of {} different runs, and their costs are added up; give a folder to "
        "take only its newest run",
        runs.size()));
  }
  std::ranges::stable_sort(files, {}, start_date);
  return files;
}

}  // namespace tierwise::advisor
