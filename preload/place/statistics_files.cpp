#include "preload/place/statistics_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <cstdio>

#include "base/parts.h"
#include "base/proof_count.h"
#include "base/resource_limits.h"
#include "base/unique_fd.h"
#include "base/variable.h"
#include "plan/toml_file.h"
#include "preload/blocked_signals.h"
#include "preload/modules.h"
#include "preload/warn.h"

namespace tierwise::place {
namespace {

// System calls, as open and write are cancellation points.
UniqueFd create(const std::string& path, int flags = O_EXCL) {
  return UniqueFd(
      syscall(SYS_openat, AT_FDCWD, path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666));
}

bool replace(const std::string& path, const std::string& text) {
  if (!file_may_have(text.size())) return false;
  const std::string draft = path + ".new";
  const UniqueFd file = create(draft);
  if (!file) return false;
  errno = ENOSPC;  // for a short write
  if (syscall(SYS_write, file.get(), text.data(), text.size()) == std::ssize(text) &&
      rename(draft.c_str(), path.c_str()) == 0) {
    return true;
  }
  unlink(draft.c_str());
  return false;
}

// Counts this process, and tells whether it may have a file.
bool is_among_first(const std::string& folder) {
  const UniqueFd count = create(folder + '/' + proof_count_name, O_APPEND);
  struct stat before{};
  if (!count || fstat(count.get(), &before) != 0) return false;
  if (static_cast<std::size_t>(before.st_size) > max_proof_files) {
    errno = EUSERS;
    return false;
  }
  // With room for those who append at the same moment.
  return file_may_have(2 * max_proof_files) && syscall(SYS_write, count.get(), "+", 1) == 1;
}

}  // namespace

std::string field(const char* name, std::uint64_t number) {
  return std::string("\"") + name + "\": " + std::to_string(number);
}

std::string field(const char* name, std::string_view text) {
  return std::string("\"") + name + "\": " + plan::toml_string(text);
}

StatisticsFiles::StatisticsFiles(bool with_users) {
  for (const auto& [name, is_users] :
       {std::pair{"TIERWISE_STATS", true}, {"TIERWISE_PROOF", false}}) {
    std::string folder = variable(name);
    if (folder.empty() || (is_users && !with_users)) continue;
    if (Path here; folder[0] != '/' && getcwd(here.data(), here.size()) != nullptr) {
      folder = here.data() + ('/' + folder);
    }
    files_.push_back({folder, is_users});
  }
}

void StatisticsFiles::write(const std::string& fields, bool complete) {
  const std::string text = '{' + field("program", preload::modules()[0]->name) + ", " +
                           field("pid", static_cast<std::uint64_t>(getpid())) +
                           (complete ? ", \"complete\": true,\n " : ", \"complete\": false,\n ") +
                           fields + "}\n";
  // A handler that forks would leave two processes writing one file.
  const preload::BlockedSignals blocked;
  for (auto file = files_.begin(); file != files_.end();) {
    // A program may be out of descriptors for a while.
    if ((file->reserve() && replace(file->path, text)) ||
        (!complete && (errno == EMFILE || errno == ENFILE))) {
      ++file;
      continue;
    }
    if (file->is_users) {
      preload::warn("cannot write statistics in %s: %m; %s", file->folder.c_str(),
                    remedy_or("set TIERWISE_STATS to a writable folder"));
    }
    file = files_.erase(file);
  }
}

void StatisticsFiles::restart_in_child() {
  for (File& file : files_) file.path.clear();
}

// Process ids repeat: after exec, in containers, and from run to run.
bool StatisticsFiles::File::reserve() {
  if (!path.empty()) return true;
  if (!is_users && !is_among_first(folder)) return false;
  for (std::size_t end = 0; is_users && end != std::string::npos;) {
    end = folder.find('/', end + 1);
    mkdir(folder.substr(0, end).c_str(), 0777);
  }
  utsname host{};
  uname(&host);
  const std::string stem = folder + '/' + host.nodename + '-' + std::to_string(getpid());
  for (int attempt = 1;; ++attempt) {
    std::string name = stem + (attempt > 1 ? '-' + std::to_string(attempt) : "") + ".json";
    if (create(name)) {
      path = std::move(name);
      return true;
    }
    if (errno != EEXIST) return false;
  }
}

}  // namespace tierwise::place
