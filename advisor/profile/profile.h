// The objects of a run, and what each costs. An object is the blocks of one site, or a subset of
// them.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "advisor/profile/block.h"
#include "advisor/profile/catalog.h"
#include "advisor/profile/cost.h"
#include "advisor/profile/notes.h"
#include "advisor/profile/ranks.h"
#include "advisor/profile/replay.h"
#include "advisor/profile/runs.h"

namespace tierwise::advisor {

struct Object {
  Stack stack;                        // its modules index Profile::modules
  std::vector<ModuleId> executables;  // that allocate here, but for launchers and shells
  std::uint32_t seen = 0;             // lower for a stack that the program used earlier
  Requests requests;
  Load peak;                            // over the processes that live at once on a host
  std::uint32_t processes = 0;          // how many of those hold placeable blocks
  std::uint64_t process_footprint = 0;  // the largest in one process
  // Its footprint in one process at each of Profile::moments. If empty, always the largest.
  std::vector<std::uint64_t> live;
  Grain grain;
  std::uint64_t page_size = 4 * KiB;  // the largest among its processes
  Tally cost;
  Spread spread;
  Spread arrivals;  // its cost by Block::level, as a fraction of its footprint

  [[nodiscard]] std::uint64_t footprint_at(std::size_t moment) const {
    return live.empty() ? process_footprint : live[moment];
  }
  // What placing it takes of the budget: libplace.so keeps the same quota in each process.
  [[nodiscard]] std::uint64_t reservation() const { return process_footprint * processes; }
};

struct Profile {
  trace::Process first;  // the one that the user started
  std::size_t processes = 0;
  std::map<ModuleId, std::uint32_t> processes_on_a_host;  // at once, by executable
  std::vector<OddRank> odd_ranks;
  std::vector<Module> modules;
  std::vector<Object> objects;  // the costliest first, then the largest
  Load peak;                    // of all objects but mapped files and read-only statics
  std::size_t moments = 1;      // see moments.h
  Residence residence;          // of the largest process
  bool pack_small = true;       // false if some code frees blocks behind the hooks

  trace::Source source;
  std::uint64_t samples = 0;         // also those that touch no memory
  std::uint64_t tracer_samples = 0;  // in libtrace.so, and so not the program's cost
  Tally cost;                        // of the objects, and of what is unattributed
  Unattributed unattributed;

  [[nodiscard]] std::uint64_t address_samples() const {
    return cost.samples - unattributed.no_address.samples;
  }
  // The part of those that lie in an object.
  [[nodiscard]] double attributed() const {
    const auto in_objects = static_cast<double>(cost.samples - unattributed.sum().samples);
    return in_objects > 0 ? in_objects / static_cast<double>(address_samples()) : 0;
  }
  [[nodiscard]] Share share(const Tally& part) const { return share_of(part, cost); }
  // The part of all memory cost that placing the object would serve.
  [[nodiscard]] double placeable_share(const Object& object) const {
    return cost.weight > 0 ? object.cost.placeable / cost.weight : 0;
  }
  // With fewer samples, a share can be off by more than ten points.
  static constexpr double enough_samples = 100;
  [[nodiscard]] bool too_short() const { return cost.effective_samples() < enough_samples; }
};

// `files` is not empty.
Profile build_profile(std::span<const TraceFile> files, Notes& notes);

}  // namespace tierwise::advisor
