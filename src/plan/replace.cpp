#include "plan/replace.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>
#include <fstream>

#include "base/error.h"
#include "base/unique_fd.h"
#include "plan/toml_file.h"

namespace tierwise::plan {
namespace {

namespace fs = std::filesystem;

bool write_all(const UniqueFd& file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(file.get(), text.data(), text.size()));
    if (written < 0) return false;
    text.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

// Programs and traces have a zero byte near their start.
bool is_binary(const fs::path& path) {
  std::string start(256, ' ');
  std::ifstream(path, std::ios::binary)
      .read(start.data(), static_cast<std::streamsize>(start.size()));
  return start.find('\0') != std::string::npos;
}

mode_t usual_mode() {
  const mode_t mask = umask(0);
  umask(mask);
  return DEFFILEMODE & ~mask;
}

void replace(const fs::path& path, std::string_view text, const std::string& kind,
             const std::string& example) {
  const auto unwritable = [&](int code) {
    return Error(with_errno("cannot write the " + kind + " " + path.string(), code),
                 "choose another place with -o");
  };
  if (path.extension() == ".trace") {
    throw Error("the " + kind + " would be written over a trace, " + path.string(),
                "give -o another name, such as " + example);
  }
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    const UniqueFd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file || !write_all(file, text)) throw unwritable(errno);
    return;
  }

  if (exists && is_binary(path)) {
    throw Error("the " + kind + " would be written over " + path.string() + ", which is no " + kind,
                "give -o another name, such as " + example);
  }
  if (text.size() > max_file_size) {
    throw Error("the plan would pass the limit of " + format_size(max_file_size),
                "place fewer sites, with --threshold or a smaller --fast");
  }
  const fs::path target = exists ? canonical(path) : path;
  std::string draft = fs::path(target).replace_filename(".tierwise-XXXXXX");
  const UniqueFd file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file) throw unwritable(errno);
  fchmod(file.get(), exists ? old.st_mode & ACCESSPERMS : usual_mode());
  if (!write_all(file, text) || fsync(file.get()) != 0 ||
      rename(draft.c_str(), target.c_str()) != 0) {
    const int code = errno;
    unlink(draft.c_str());
    throw unwritable(code);
  }
}

}  // namespace

void replace_plan(const fs::path& path, std::string_view text) {
  replace(path, text, "plan", "app.plan");
}

void replace_tiers_file(const fs::path& path, std::string_view text) {
  replace(path, text, "tiers file", "tiers.toml");
}

}  // namespace tierwise::plan
