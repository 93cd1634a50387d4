// The subcommands. main.cpp fills in their options; each has a file of its own.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/process.h"

namespace tierwise::cli {

// As in env and timeout, it stands apart from the statuses that commands use.
inline constexpr int own_failure = 125;

// An empty option leaves its variable as the user set it.
struct RecordOptions {
  std::string folder;
  std::string source;
  std::string event;
  std::string period;
};

struct AdviseOptions {
  Words advisor_arguments;
  std::string format = "text";
};

struct RunOptions {
  std::string plan;
  std::string tiers;
  std::string stats;
  std::string backend;
  std::string processes;
  bool no_size_filter = false;
  bool quiet = false;
};

struct TuneOptions {
  Words budgets;
  Words strategies{"best", "misses", "density"};
  Words plans;  // to try instead of those
  std::string tiers;
  unsigned rounds = 3;
  std::string figure;
  bool lower_is_better = false;
  std::string output;
  std::string folder = "tierwise-tune";
  std::string format = "text";
};

struct Recording {
  Ending ending;
  std::filesystem::path folder;
  std::vector<std::filesystem::path> traces;  // if there are none, the user has been told why
};

Recording make_recording(const RecordOptions& options, const Words& command);

Ending record(const RecordOptions& options, const Words& command);
// Records `command` first, unless it is empty.
Ending advise(const AdviseOptions& options, const Words& command);
Ending run(const RunOptions& options, const Words& command);
Ending tune_command(TuneOptions options, const Words& command);
void tiers();
Ending doctor();
// The program that doctor() traces.
Ending run_missing_loop();

}  // namespace tierwise::cli
