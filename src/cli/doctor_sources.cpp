// Traces a loop that misses the cache in one known block, as `tierwise record` would trace any
// program, and looks at where the samples fell.
#include <fmt/format.h>

#include "base/temporary_folder.h"
#include "cli/commands.h"
#include "cli/doctor.h"
#include "cli/environment.h"
#include "sampling/missing_loop.h"
#include "sampling/source.h"
#include "trace/reader.h"

namespace tierwise::cli {
namespace {

namespace fs = std::filesystem;
using sampling::MissingLoop;

// Long enough for the daemon's own probe, and for `signal` at 100 ticks a second.
constexpr Nanoseconds loop_time = 400 * millisecond;
constexpr std::uint64_t enough_hits = 8;

struct Findings {
  trace::Source source;
  std::uint64_t block = 0;
  std::uint64_t addressed = 0;
  std::uint64_t hits = 0;

  void operator()(const trace::Source& next) {
    if (next.name != source.name) addressed = hits = 0;
    source = next;
  }
  void operator()(const trace::Allocated& allocated) {
    if (allocated.size == MissingLoop::size) block = raw(allocated.address);
  }
  void operator()(const trace::Sample& sample) {
    if (sample.access != trace::Access::load && sample.access != trace::Access::store) return;
    ++addressed;
    if (sample.address - block < MissingLoop::size) ++hits;
  }
};

Findings trace_loop(const std::string& source) {
  const TemporaryFolder folder;
  const Recording recording =
      make_recording({.folder = folder.path(), .source = source},
                     {fs::read_symlink("/proc/self/exe"), "doctor", "--missing-loop"});
  if (recording.traces.empty())
    throw Error("a test program left no trace", "see the message above");
  Findings found;
  trace::Reader reader(recording.traces.front());
  while (reader.next(found)) {
  }
  return found;
}

std::string try_source(const std::string& name) {
  sampling::open_source(name);  // throws what the daemon would say
  const Findings found = trace_loop(name);
  std::string seen =
      fmt::format("{} of {} addresses were in the test loop's block", found.hits, found.addressed);
  // `auto` notes why it passed over better sources; a named one notes only its own trouble.
  const std::string& note = found.source.note;
  if (found.hits < enough_hits || found.hits * 2 < found.addressed)
    throw Error(seen, note.empty() ? "choose another source or event" : note);
  if (name == "auto") return "uses " + found.source.name;
  if (!note.empty()) throw Error(seen, note);
  return seen;
}

}  // namespace

bool check_sources() {
  fmt::print("Sources of samples\n");
  for (const std::string_view name : sampling::ladder)
    check(std::string(name), [&] { return try_source(std::string(name)); });
  return check("auto", [] { return try_source("auto"); });
}

Ending run_missing_loop() {
  MissingLoop().run(loop_time);
  return {};
}

}  // namespace tierwise::cli
