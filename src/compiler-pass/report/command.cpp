#include "compiler-pass/report/command.h"

#include <algorithm>
#include <set>
#include <thread>

#include "base/clock.h"
#include "base/error.h"
#include "base/printable.h"
#include "base/variable.h"
#include "compiler-pass/report/formats.h"

namespace tierwise::regions {
namespace {

namespace fs = std::filesystem;
using Print = std::function<void(const std::string&)>;

constexpr Nanoseconds patience = 10 * second;

std::vector<Recording> read_all(const std::vector<std::string>& paths) {
  std::vector<fs::path> files;
  for (const std::string& path : paths) {
    std::error_code error;
    const bool is_file =
        fs::exists(path, error) ? !fs::is_directory(path, error) : path.ends_with(file_extension);
    for (const fs::path& file : is_file ? std::vector<fs::path>{path} : latest_run(path)) {
      files.push_back(file);
    }
  }
  std::vector<Recording> recordings;
  std::set<fs::path> seen;
  for (const fs::path& file : files) {
    if (seen.insert(fs::weakly_canonical(file)).second) recordings.push_back(read_recording(file));
  }
  return recordings;
}

void pause_for(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

// The monitor may be started a moment before the program.
std::vector<Recording> wait_for_program(const std::vector<std::string>& paths) {
  for (const Nanoseconds start = now(); now() - start < patience; pause_for(0.02)) {
    std::vector<Recording> recordings = read_all(paths);
    if (std::ranges::any_of(recordings, &Recording::is_running)) return recordings;
  }
  throw Error("no running program counts in " + printable(paths.front()),
              "start one, or leave out --watch to see the last run");
}

void watch(const Options& options, const Print& print) {
  const std::vector<Recording> first = wait_for_program(options.paths);
  const FileHeader& header = first.front().header;
  const auto age = [&] {
    return static_cast<double>(now(CLOCK_REALTIME) - header.epoch - header.started) / second;
  };
  print(time_series_header());
  // The first rows cover all that came before them.
  Report before;
  double time_before = 0;
  for (std::vector<Recording> recordings = first;; recordings = read_all(options.paths)) {
    if (recordings.empty() || recordings.front().header.run != header.run) {
      throw Error("the watched run has been removed, or a newer one has started in its folder",
                  "give each run a folder of its own with TIERWISE_REGIONS");
    }
    const double time = age();
    Report report = make_report(recordings);
    print(as_time_series(before, report, time, time - time_before));
    if (!report.is_running) return;
    before = std::move(report);
    time_before = time;
    pause_for(*options.watch);
  }
}

}  // namespace

void show_regions(Options options, const Print& print) {
  if (options.paths.empty()) options.paths = {variable("TIERWISE_REGIONS", default_folder)};
  if (options.watch) return watch(options, print);
  const std::vector<Recording> recordings = read_all(options.paths);
  if (recordings.empty()) {
    throw Error(
        "there are no counts in " + printable(options.paths.front()),
        "build the program with the flags of `pkg-config --cflags --libs tierwise-regions`, "
        "and run it");
  }
  const Report report = make_report(recordings);
  if (options.format == "csv") return print(as_csv(report));
  print(options.format == "json" ? as_json(report, options.top) : as_text(report, options.top));
}

}  // namespace tierwise::regions
