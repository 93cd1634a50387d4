// libFuzzer's entry points. One program holds all targets, so that each reader is compiled once.
//
//   fuzz --target=NAME [LIBFUZZER'S OPTIONS]
#include <array>
#include <cstdio>
#include <fstream>
#include <span>
#include <utility>

#include "base/error.h"
#include "testsuite/fuzz/targets.h"
#include "testsuite/unit/scratch.h"

namespace tierwise::fuzz {
namespace {

using Target = void (*)(std::string_view);

constexpr std::array<std::pair<std::string_view, Target>, 8> targets{{
    {"--target=plan", plan_file},
    {"--target=tiers", tiers_file},
    {"--target=locations", locations_file},
    {"--target=perf", perf_script},
    {"--target=chunks", trace_bytes},
    {"--target=records", trace_records},
    {"--target=instructions", instructions},
    {"--target=client", client},
}};

Target chosen = nullptr;
bool folder_is_used = false;

}  // namespace

const std::filesystem::path& folder() {
  static const testing::Scratch scratch;
  if (!std::exchange(folder_is_used, true)) {
    for (const auto& file : std::filesystem::directory_iterator(scratch.path())) remove(file);
  }
  return scratch.path();
}

std::filesystem::path write_file(const char* name, std::string_view bytes) {
  std::ofstream(folder() / name) << bytes;
  return folder() / name;
}

void require(bool holds, std::source_location where) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: this does not hold\n", where.file_name(), where.line());
  std::abort();
}

}  // namespace tierwise::fuzz

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's own
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  using namespace tierwise::fuzz;
  for (const char* const argument : std::span(*argv, *argc)) {
    for (const auto& [name, target] : targets) {
      if (name == argument) chosen = target;
    }
  }
  if (chosen != nullptr) return 0;
  for (const auto& [name, target] : targets)
    std::fprintf(stderr, "%s\n", std::string(name).c_str());
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tierwise::fuzz;
  folder_is_used = false;
  try {
    chosen({reinterpret_cast<const char*>(data), size});
  } catch (const tierwise::Error& refusal) {
    require(std::string_view(refusal.what()).find("; ") != std::string_view::npos);
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
