#include "base/parts.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/config.h"

namespace tierwise {
namespace {

struct Home {
  const char* file;
  bool is_library;
  const char* build_folder;
  const char* build_root;
};

constexpr std::array<Home, 6> homes{{
    {"libtrace.so", true, "preload/trace", "../.."},
    {"libplace.so", true, "preload/place", "../.."},
    {"tierwised", false, "daemon", ".."},
    {"advisor", false, "advisor", ".."},
    {"tierwise", false, "src/cli", "../.."},
    {"kernel-bench", false, "src/kernel-bench", "../.."},
}};

const Home& home_of(Part part) { return homes[static_cast<std::size_t>(part)]; }

const char* installed_route(const Home& from, const Home& to) {
  if (from.is_library == to.is_library) return ".";
  return from.is_library ? TIERWISE_LIB_TO_BIN : TIERWISE_BIN_TO_LIB;
}

}  // namespace

const char* file_name(Part part) noexcept { return home_of(part).file; }

bool find_part(Part wanted, Part own, const char* own_path, Path& found) noexcept {
  const Home& from = home_of(own);
  const Home& to = home_of(wanted);
  const auto exists = [&](const char* route, const char* folder) {
    Path candidate;
    if (realpath(own_path, candidate.data()) == nullptr) return false;
    char* const name = std::strrchr(candidate.data(), '/');
    const auto room = static_cast<std::size_t>(candidate.end() - name);
    const int length = std::snprintf(name, room, "/%s/%s/%s", route, folder, to.file);
    return static_cast<std::size_t>(length) < room &&
           realpath(candidate.data(), found.data()) != nullptr;
  };
  return exists(installed_route(from, to), ".") || exists(from.build_root, to.build_folder);
}

}  // namespace tierwise
