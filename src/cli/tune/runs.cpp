#include "cli/tune/runs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <fstream>

#include "base/unique_fd.h"
#include "cli/environment.h"
#include "cli/tune/contest.h"

namespace tierwise::cli::tune {
namespace {

UniqueFd open_for_command(const std::filesystem::path& path, int flags) {
  UniqueFd file(open(path.c_str(), flags | O_CLOEXEC, DEFFILEMODE));
  if (!file) throw Error(with_errno("cannot open " + path.string()), "choose another --folder");
  return file;
}

bool rewind_input() {
  static const off_t start = isatty(STDIN_FILENO) != 0 ? -1 : lseek(STDIN_FILENO, 0, SEEK_CUR);
  return start >= 0 && lseek(STDIN_FILENO, start, SEEK_SET) == start;
}

}  // namespace

Ending run_logged(const Words& command, const Logs& logs, const std::filesystem::path& plan) {
  if (request_to_end() != 0) throw Interrupted();
  const UniqueFd nothing = rewind_input() ? UniqueFd() : open_for_command("/dev/null", O_RDONLY);
  const UniqueFd output = open_for_command(logs.output, O_WRONLY | O_CREAT | O_TRUNC);
  const UniqueFd errors = open_for_command(logs.errors, O_WRONLY | O_CREAT | O_TRUNC);
  const std::string libraries = plan.empty() ? "" : preloading(Part::libplace);
  const Ending ending = run_child(command, [&] {
    if (nothing) dup2(nothing.get(), STDIN_FILENO);
    dup2(output.get(), STDOUT_FILENO);
    dup2(errors.get(), STDERR_FILENO);
    set_variable("LD_PRELOAD", libraries);
    if (!plan.empty()) set_path_variable("TIERWISE_PLAN", plan);
  });
  if (request_to_end() != 0) throw Interrupted();
  return ending;
}

std::string last_line(const std::filesystem::path& log) {
  std::ifstream lines(log);
  std::string last;
  for (std::string line; std::getline(lines, line);) last = line;
  return last;
}

std::string describe(Ending ending) {
  return ending.signal != 0 ? "was ended by signal " + std::to_string(ending.signal)
                            : "ended with status " + std::to_string(ending.status);
}

}  // namespace tierwise::cli::tune
