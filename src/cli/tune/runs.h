// Runs a command again and again, with its output kept in files.
#pragma once

#include <filesystem>
#include <string>

#include "cli/process.h"

namespace tierwise::cli::tune {

struct Logs {
  explicit Logs(const std::string& stem) : output(stem + ".out"), errors(stem + ".err") {}

  std::filesystem::path output;
  std::filesystem::path errors;
};

// Every run reads the same: all of our stdin if that is a file, else nothing. With a `plan`, the
// command is placed. Throws Interrupted if we were asked to end, whatever the command did.
Ending run_logged(const Words& command, const Logs& logs, const std::filesystem::path& plan = {});

std::string last_line(const std::filesystem::path& log);

// "ended with status 3"
std::string describe(Ending ending);

}  // namespace tierwise::cli::tune
