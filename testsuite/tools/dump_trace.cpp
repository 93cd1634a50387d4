// Prints a trace's records, a line each, for shell tests.
#include <fmt/format.h>

#include <map>
#include <span>

#include "trace/reader.h"

using namespace tierwise;
using namespace tierwise::trace;

namespace {

// A record that uses an id before its definition throws.
struct Printer {
  std::map<ModuleId, std::string> modules;
  std::map<SiteId, std::string> sites;
  std::map<SiteId, ObjectKind> kinds;

  void operator()(const Source& source) const {
    fmt::print("source {} {}\n", source.name, source.note);
  }
  void operator()(const ModuleLoaded& module) {
    fmt::print("loaded {}\n", modules[module.id] = std::filesystem::path(module.path).filename());
  }
  void operator()(const ModuleUnloaded& module) const {
    fmt::print("unloaded {}\n", modules.at(module.id));
  }
  void operator()(const Site& site) {
    kinds[site.id] = site.kind;
    for (const Frame& frame : site.frames) {
      sites[site.id] += fmt::format(" {}+{:x}", modules.at(frame.module), raw(frame.address));
    }
    fmt::print("site{}\n", sites[site.id]);
  }
  void operator()(const Allocated& block) const {
    constexpr std::array names{"heap", "mmap", "stack", "static", "file", "allocator", "shared"};
    const ObjectKind kind = kinds.at(block.site);
    const std::string& frames = sites.at(block.site);
    if (kind == ObjectKind::heap) {
      fmt::print("allocated {:#x} {}{}\n", raw(block.address), block.size, frames);
    } else {
      fmt::print("mapped {:#x} {} {}{}\n", raw(block.address), block.size, names.at(raw(kind)),
                 frames);
    }
  }
  void operator()(const Unmapped& range) const {
    fmt::print("unmapped {:#x} {}\n", raw(range.address), range.size);
  }
  void operator()(const Remapping& range) const {
    fmt::print("remapping {:#x} {}\n", raw(range.address), range.size);
  }
  void operator()(const Remapped& range) const {
    fmt::print("remapped {:#x} {:#x} {}\n", raw(range.old_address), raw(range.address), range.size);
  }
  void operator()(const HooksBypassed& /*record*/) const { fmt::print("bypassed\n"); }
  void operator()(const Freed& block) const { fmt::print("freed {:#x}\n", raw(block.address)); }
  void operator()(const Resizing& block) const {
    fmt::print("resizing {:#x}\n", raw(block.address));
  }
  void operator()(const ResizeFailed& block) const {
    fmt::print("restored {:#x}\n", raw(block.address));
  }
  void operator()(const Thinned& blocks) const {
    fmt::print("thinned {} {}{}\n", blocks.allocations, blocks.max_size, sites.at(blocks.site));
  }
  void operator()(const Sample& sample) const {
    fmt::print("sample {:#x} {} {}\n", sample.address, sample.thread, sample.weight);
  }
  void operator()(const Lost& lost) const { fmt::print("lost {} {}\n", lost.events, lost.samples); }
  void operator()(const Untraced& gap) const { fmt::print("untraced {}\n", gap.processes); }
  void operator()(const End& end) const {
    fmt::print("end {}\n", end.exited ? "exited" : "vanished");
  }
};

}  // namespace

int main(int argc, char** argv) {
  for (const char* const path : std::span(argv + 1, argv + argc)) {
    if (!wait_until_written(path, 20 * second)) return 1;
    Reader reader(path);
    const Process& process = reader.process();
    fmt::print("process {} {} {} {}\n", process.run, process.pid,
               std::filesystem::path(process.executable).filename().string(), process.parent_trace);
    Printer printer;
    while (reader.next(printer)) {
    }
    if (!reader.damage().empty()) fmt::print("damage {}\n", reader.damage());
  }
}
