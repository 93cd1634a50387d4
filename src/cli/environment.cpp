#include "cli/environment.h"

#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

#include "base/error.h"
#include "base/variable.h"
#include "cli/process.h"

namespace tierwise::cli {
namespace {

namespace fs = std::filesystem;

// The file that execvp will run, or nothing.
fs::path find_program(const std::string& program) {
  if (program.find('/') != std::string::npos) return program;
  std::istringstream folders(variable("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    fs::path path = fs::path(folder) / program;
    std::error_code ignored;
    if (access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path, ignored)) return path;
  }
  return {};
}

template <class Record>
bool read_at(std::ifstream& file, std::uint64_t offset, Record& record) {
  file.seekg(static_cast<std::streamoff>(offset));
  return file.read(reinterpret_cast<char*>(&record), sizeof record).good();
}

bool is_static(const fs::path& path) {
  // The loader names no loader either, but does preload into the program that it is given.
  const std::string name = path.filename();
  if (name.starts_with("ld-linux") || name == "ld.so") return false;

  std::ifstream file(path, std::ios::binary);
  Elf64_Ehdr header{};
  if (!read_at(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_ident[EI_CLASS] != ELFCLASS64) {
    return false;
  }
  for (std::uint64_t index = 0; index < header.e_phnum; ++index) {
    Elf64_Phdr segment{};
    if (!read_at(file, header.e_phoff + (index * header.e_phentsize), segment)) return false;
    if (segment.p_type == PT_INTERP) return false;
  }
  return true;
}

bool changes_identity(const struct stat& file) {
  return ((file.st_mode & S_ISUID) != 0 && file.st_uid != getuid()) ||
         ((file.st_mode & S_ISGID) != 0 && file.st_gid != getgid());
}

}  // namespace

std::string path_of(Part part) {
  Path path;
  if (!find_part(part, Part::tierwise, "/proc/self/exe", path)) {
    throw Error(std::string("cannot find ") + file_name(part),
                "install Tierwise again, and move its folders only together");
  }
  return path.data();
}

std::string preloading(Part library) {
  const std::string path = path_of(library);
  if (path.find_first_of(" :") != std::string::npos) {
    throw Error("cannot preload " + path + ": LD_PRELOAD splits paths at spaces and colons",
                "move Tierwise to a path without them");
  }
  const std::string others = variable("LD_PRELOAD");
  return others.empty() ? path : path + ":" + others;
}

void preload(Part library) { set_variable("LD_PRELOAD", preloading(library)); }

void set_variable(const char* name, const std::string& value) {
  if (!value.empty()) setenv(name, value.c_str(), 1);
}

fs::path set_path_variable(const char* name, const std::string& option, const char* fallback) {
  fs::path path = option.empty() ? variable(name) : option;
  if (path.empty()) path = fallback;
  // In a folder that has been removed, the library reports what it cannot open.
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  set_variable(name, error ? path : absolute);
  return path;
}

bool warn_if_preload_is_ignored(const std::string& program) {
  const fs::path path = find_program(program);
  struct stat file{};
  if (access(path.c_str(), X_OK) != 0 || stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) {
    return false;
  }
  if (is_static(path)) {
    tell(program + " is statically linked, so it ignores LD_PRELOAD and runs without Tierwise; " +
         "link it without -static");
    return true;
  }
  if (changes_identity(file)) {
    tell(program + " is set-uid or set-gid, so it ignores LD_PRELOAD and runs without Tierwise; " +
         "use a plain copy of it");
    return true;
  }
  return false;
}

}  // namespace tierwise::cli
