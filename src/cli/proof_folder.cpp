#include "cli/proof_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <fstream>
#include <sstream>

#include "base/error.h"
#include "base/variable.h"

namespace tierwise::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* leaders_mark = "rank-0";

UniqueFd open_folder(const fs::path& path) {
  return UniqueFd(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

bool is_at(const UniqueFd& folder, const fs::path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(folder.get(), &opened) == 0 && lstat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

// With its start time, since ids come again.
std::string name_of_parent() {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", getppid())), line);
  // Fields are counted from the end of the second, the name, which may hold anything.
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string start_time;
  for (int field = 3; field <= 22; ++field) fields >> start_time;
  return fmt::format("{}-{}", getppid(), start_time);
}

}  // namespace

ProofFolder::ProofFolder() {
  std::error_code ignored;
  const fs::path root = fs::absolute(variable("TMPDIR", "/tmp"), ignored);
  const std::string_view rank = launchers_rank();
  if (rank.empty() ||
      !join_ranks(root / fmt::format("tierwise-proof-{}-{}", geteuid(), name_of_parent()))) {
    std::string name = root / "tierwise-proof-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
      throw Error(
          with_errno("cannot make a folder in " + root.string()) + ", so no table will be printed",
          "set TMPDIR to a writable folder, or use --quiet");
    }
    path_ = name;
    folder_ = open_folder(path_);
  }
  if (rank.empty() || rank == "0") std::ofstream(path_ / leaders_mark).close();
}

ProofFolder::~ProofFolder() {
  std::error_code ignored;
  if (leave()) fs::remove_all(path_, ignored);
}

// False if the name is another user's, or an earlier rank has just removed the folder.
bool ProofFolder::join_ranks(const fs::path& path) {
  mkdir(path.c_str(), S_IRWXU);
  UniqueFd folder = open_folder(path);
  struct stat status{};
  if (fstat(folder.get(), &status) != 0 || status.st_uid != geteuid() ||
      (status.st_mode & (S_IRWXG | S_IRWXO)) != 0 || flock(folder.get(), LOCK_SH | LOCK_NB) != 0 ||
      !is_at(folder, path)) {
    return false;
  }
  path_ = path;
  folder_ = std::move(folder);
  return true;
}

// A lock that cannot be made exclusive is dropped, so of ranks that leave together one succeeds.
bool ProofFolder::leave() {
  if (!folder_) return false;
  if ((flock(folder_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
      is_at(folder_, path_))
    return true;
  folder_ = {};
  return false;
}

bool ProofFolder::leads() const { return fs::exists(path_ / leaders_mark); }

}  // namespace tierwise::cli
