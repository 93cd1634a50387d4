// What a trace says about one process image: a Process, then records in time order.
//
// A record's tag in the file is its position in `Record`, and its bytes are its fields() in order.
// Changing either makes a new format version; docs/trace-format.md has the layout.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "trace/ids.h"

namespace tierwise::trace {

struct Process {
  std::string run;
  std::string host;
  std::uint32_t pid = 0;
  std::string rank;  // the launcher's, or empty
  std::string executable;
  std::vector<std::string> command;
  Nanoseconds start_time = 0;
  Nanoseconds start_date = 0;  // the same moment on CLOCK_REALTIME
  // A forked child starts with the objects that were live at `fork_time` in this trace, which is
  // the name of a file in the same folder. Empty after exec.
  std::string parent_trace;
  Nanoseconds fork_time = 0;
  std::uint64_t page_size = 0;
  std::uint64_t private_cache_size = 0;  // of one core

  static auto fields(auto& r) {
    return std::tie(r.run, r.host, r.pid, r.rank, r.executable, r.command, r.start_time,
                    r.start_date, r.parent_trace, r.fork_time, r.page_size, r.private_cache_size);
  }
};

// What the weights of samples measure.
enum class Cost : std::uint8_t { stall_time, misses, latency, page_faults };

// Describes the samples after it. If a source is abandoned for another, the last one counts and
// the samples before it do not.
struct Source {
  std::string name;  // as in TIERWISE_SOURCE
  Cost cost = Cost::stall_time;
  std::string note;  // for the user: why a better source was passed over

  static auto fields(auto& r) { return std::tie(r.name, r.cost, r.note); }
};

// The records after it happened at this time. The reader consumes it: see Reader::time().
struct Tick {
  std::uint64_t microseconds = 0;  // since the previous Tick of the chunk, or since zero

  static auto fields(auto& r) { return std::tie(r.microseconds); }
};

// A file that is loaded again keeps its id. The executable is always module 0.
struct ModuleLoaded {
  ModuleId id{};
  std::string path;      // absolute, but for the vDSO
  std::string build_id;  // in hex; see preload/modules.h for files that have none
  std::uint64_t bias = 0;
  std::uint64_t start = 0;  // of all its segments, at run time
  std::uint64_t end = 0;

  static auto fields(auto& r) { return std::tie(r.id, r.path, r.build_id, r.bias, r.start, r.end); }
};

struct ModuleUnloaded {
  ModuleId id{};

  static auto fields(auto& r) { return std::tie(r.id); }
};

// Comes before the first record that uses its id; ids are small and belong to one trace. Frames
// are innermost first, without those of language runtimes and allocators, so there may be none.
struct Site {
  SiteId id{};
  ObjectKind kind = ObjectKind::heap;
  std::vector<Frame> frames;

  static auto fields(auto& r) { return std::tie(r.id, r.kind, r.frames); }
};

// Follows a heap Site: the first stack that led to it, with the frames of the runtimes, which
// other tools compare too.
struct WholeStack {
  SiteId site{};
  bool is_complete = false;  // it goes up to the start of its thread
  std::vector<Frame> frames;

  static auto fields(auto& r) { return std::tie(r.site, r.is_complete, r.frames); }
};

// The site's kind says what this is. A block that is still live at the same address was freed
// behind the hooks, and ends here. A stack has the size that it may grow to, and lasts until
// another object takes its place: glibc keeps the stacks of ended threads for new ones.
struct Allocated {
  SiteId site{};
  RuntimeAddress address{};
  std::uint64_t size = 0;

  static auto fields(auto& r) { return std::tie(r.site, r.address, r.size); }
};

// May name a block that the trace does not hold: one inherited, thinned or never seen.
struct Freed {
  RuntimeAddress address{};

  static auto fields(auto& r) { return std::tie(r.address); }
};

// Freed by realloc. If that fails, ResizeFailed brings the block back.
struct Resizing {
  RuntimeAddress address{};

  static auto fields(auto& r) { return std::tie(r.address); }
};

struct ResizeFailed {
  RuntimeAddress address{};

  static auto fields(auto& r) { return std::tie(r.address); }
};

// Ends whatever part of any mapping lies in the range. So does a new mapping over it.
struct Unmapped {
  RuntimeAddress address{};
  std::uint64_t size = 0;

  static auto fields(auto& r) { return std::tie(r.address, r.size); }
};

// The range leaves its mapping, for the Remapped that follows with the same old address.
struct Remapping {
  RuntimeAddress address{};
  std::uint64_t size = 0;

  static auto fields(auto& r) { return std::tie(r.address, r.size); }
};

// It keeps its site. If mremap failed, this is the old range again.
struct Remapped {
  RuntimeAddress old_address{};
  RuntimeAddress address{};
  std::uint64_t size = 0;

  static auto fields(auto& r) { return std::tie(r.old_address, r.address, r.size); }
};

// The process opened a library that calls the C library's allocator behind the hooks.
struct HooksBypassed {
  static auto fields(auto& /*record*/) { return std::tie(); }
};

// Small blocks that came and went at once, and have no records of their own.
struct Thinned {
  SiteId site{};
  std::uint64_t allocations = 0;
  std::uint64_t max_size = 0;

  static auto fields(auto& r) { return std::tie(r.site, r.allocations, r.max_size); }
};

enum class Access : std::uint8_t {
  none,     // the instruction touches no memory: this is not memory cost
  unknown,  // the instruction could not be found, or its address not be computed
  load,
  store,
};

// An instruction with two addresses, such as a string copy, makes two samples that share its
// weight.
struct Sample {
  std::uint32_t thread = 0;
  std::uint64_t instruction = 0;  // run-time address of the instruction that made the access
  Access access = Access::none;
  // The address only names the object, or its site. It says nothing of offset or reuse.
  bool inexact = false;
  // The access waits for a load before it, as in pointer chasing, so latency is what it costs.
  bool dependent = false;
  std::uint64_t address = 0;
  std::uint64_t weight = 0;  // in the unit of the source's Cost

  static auto fields(auto& r) {
    return std::tie(r.thread, r.instruction, r.access, r.inexact, r.dependent, r.address, r.weight);
  }
};

// A gap, since the previous Lost.
struct Lost {
  std::uint64_t events = 0;
  std::uint64_t samples = 0;

  static auto fields(auto& r) { return std::tie(r.events, r.samples); }
};

// Processes of the run that left no records, since the previous Untraced.
struct Untraced {
  std::uint64_t processes = 0;

  static auto fields(auto& r) { return std::tie(r.processes); }
};

// The kernel's figures for the process, now and then.
struct Resident {
  std::uint64_t anonymous_bytes = 0;
  std::uint64_t file_bytes = 0;  // shared memory too

  static auto fields(auto& r) { return std::tie(r.anonymous_bytes, r.file_bytes); }
};

// The last record. A trace without it was cut short, or is still being written.
struct End {
  bool exited = false;  // through exit(), not by a signal, _exit or exec

  static auto fields(auto& r) { return std::tie(r.exited); }
};

using Record = std::variant<Process, Source, Tick, ModuleLoaded, ModuleUnloaded, Site, Allocated,
                            Freed, Resizing, ResizeFailed, Thinned, Sample, Lost, Resident, End,
                            Unmapped, Remapping, Remapped, HooksBypassed, WholeStack, Untraced>;

}  // namespace tierwise::trace
