#include "daemon/proc.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/size.h"

namespace tierwise::daemon {
namespace {

std::string proc_file(pid_t pid, const char* name) {
  return "/proc/" + std::to_string(pid) + '/' + name;
}

}  // namespace

// A zombie has no memory.
bool is_running(pid_t pid) {
  std::uint64_t mapped = 0;
  std::ifstream(proc_file(pid, "statm")) >> mapped;
  return mapped != 0;
}

std::vector<std::string> command_of(pid_t pid) {
  std::ifstream file(proc_file(pid, "cmdline"));
  std::vector<std::string> words;
  // It is only shown to people, so its start is enough.
  for (std::string word; words.size() < 64 && std::getline(file, word, '\0');) {
    words.push_back(word.substr(0, KiB));
  }
  return words;
}

std::optional<std::vector<pid_t>> threads_of(pid_t pid) {
  std::vector<pid_t> threads;
  std::error_code gone;
  for (std::filesystem::directory_iterator task(proc_file(pid, "task"), gone);
       !gone && task != std::filesystem::directory_iterator(); task.increment(gone)) {
    threads.push_back(std::stoi(task->path().filename()));
  }
  if (gone == std::errc::too_many_files_open) return std::nullopt;
  return threads;
}

std::optional<trace::Resident> resident_memory_of(pid_t pid) {
  std::uint64_t mapped = 0;
  std::uint64_t resident = 0;
  std::uint64_t from_files = 0;
  std::ifstream(proc_file(pid, "statm")) >> mapped >> resident >> from_files;
  if (resident == 0 || from_files > resident) return std::nullopt;
  const auto page = static_cast<std::uint64_t>(getpagesize());
  return trace::Resident{(resident - from_files) * page, from_files * page};
}

}  // namespace tierwise::daemon
