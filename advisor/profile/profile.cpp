#include "advisor/profile/profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>

#include "advisor/profile/concurrency.h"
#include "advisor/profile/holders.h"
#include "advisor/profile/sharing.h"

namespace tierwise::advisor {
namespace {

// An executable with less of the costliest one's memory cost is taken for a launcher or a shell.
constexpr double launcher_cost = 0.01;

// A subset of a stack's blocks with less of the memory cost is not worth telling apart.
constexpr double subset_cost = 0.02;

// A trace is known to its children by its name in their folder.
std::filesystem::path key_of(const std::filesystem::path& trace) {
  return absolute(trace).lexically_normal();
}

// Replays the processes of a run and adds them up.
class Merger {
 public:
  Merger(std::span<const TraceFile> files, std::optional<trace::Cost> cost, const Rules& rules)
      : rules_(rules) {
    profile_.pack_small = rules.pack_small;
    profile_.first = files.front().process;
    std::vector<const TraceFile*> children_first;
    for (const TraceFile& file : files) {
      children_first.push_back(&file);
      forks_.try_emplace(key_of(file.path));
    }
    std::ranges::stable_sort(children_first, std::greater{}, [](const TraceFile* file) {
      return std::tie(file->process.start_time, file->process.fork_time);
    });
    for (const TraceFile* file : children_first) read(*file, cost);
  }

  [[nodiscard]] const std::map<trace::Cost, std::uint64_t>& samples_by_cost() const {
    return samples_by_cost_;
  }

  // What another replay should go by.
  [[nodiscard]] Rules lessons() const {
    Rules rules{.pack_small = !hooks_bypassed_};
    for (std::uint32_t id = 0; id < sites_.size(); ++id) {
      const Site& site = sites_[id];
      const double least = subset_cost * profile_.cost.weight;
      if (site.object.cost.weight <= least) continue;
      std::vector<plan::Subset> subsets =
          site.breakdown.divide(site.holders.most_bytes(), least / site.object.cost.weight);
      if (!subsets.empty()) rules.divisions.emplace(catalog_.stack(id), std::move(subsets));
    }
    return rules;
  }

  Profile finish(Notes& notes) {
    report_gaps(notes);
    double most = 0;
    for (const auto& [executable, cost] : cost_by_executable_) most = std::max(most, cost);

    for (std::uint32_t site = 0; site < sites_.size(); ++site) {
      auto& [object, holders, breakdown] = sites_[site];
      if (holders.empty()) continue;
      const HostPeak peak = holders.settle(heaps_);
      object.stack = catalog_.stack(site);
      object.seen = site;
      object.peak = peak.load;
      object.processes = peak.processes;
      std::erase_if(object.executables, [&](ModuleId executable) {
        return cost_by_executable_[executable] < launcher_cost * most;
      });
      profile_.objects.push_back(std::move(object));
    }
    std::ranges::stable_sort(profile_.objects, std::greater{}, [](const Object& object) {
      return std::tie(object.cost.weight, object.peak.bytes);
    });
    sharing_.apply(profile_);
    profile_.modules = catalog_.modules();
    profile_.peak = peak_on_a_host(heaps_).load;
    profile_.processes = lifetimes_.size();
    for (const auto& [executable, all] : by_executable_) {
      profile_.processes_on_a_host[executable] = peak_on_a_host(all).processes;
    }
    profile_.odd_ranks = ranks_.odd();
    note_odd_ranks(profile_.odd_ranks, notes);
    return std::move(profile_);
  }

 private:
  struct Site {
    Object object;
    Holders holders;
    Breakdown breakdown;
  };

  void read(const TraceFile& file, std::optional<trace::Cost> cost) {
    auto own = forks_.extract(key_of(file.path));
    const std::string& parent_name = file.process.parent_trace;
    const auto parent = forks_.find(key_of(file.path).replace_filename(parent_name));
    const bool has_parent = parent != forks_.end();

    const auto number = static_cast<std::uint32_t>(lifetimes_.size());
    JoinedReader reader(file);
    ProcessProfile process =
        replay(reader, catalog_, rules_,
               {own ? std::move(own.mapped()) : std::vector<Fork>{}, has_parent, cost, number});
    if (has_parent && !process.fork.strays.empty()) {
      parent->second.push_back(std::move(process.fork));
    }
    add_memory(file.process, process, number, has_parent);
    // Its pages last as long as any process that inherited them.
    Lifetime pages = lifetimes_.back();
    pages.end = std::max(pages.end, last_heirs_[key_of(file.path)]);
    if (has_parent) last_heirs_[parent->first] = std::max(last_heirs_[parent->first], pages.end);
    sharing_.add(process, pages);
    add_copies(process);
    add_samples(file.process, process);

    const std::string name = file.path.string();
    if (!reader.damage().empty()) {
      gaps_.push_back(
          fmt::format("{} is damaged: {}; it was read up to there", name, reader.damage()));
    } else if (!process.ended) {
      gaps_.push_back(name + " was cut short; it was read as far as it goes");
    }
    if (!has_parent && !parent_name.empty() && process.unattributed.unknown.samples > 0) {
      gaps_.push_back(fmt::format("{} inherits blocks from {}, which is missing; give that too",
                                  name, parent_name));
    }
    lost_.events += process.lost.events;
    lost_.samples += process.lost.samples;
    untraced_processes_ += process.untraced_processes;
  }

  void add_memory(const trace::Process& header, const ProcessProfile& process, std::uint32_t number,
                  bool is_forked) {
    // Separate runs do not share a budget, even if they shared a host.
    const auto host = hosts_.try_emplace({header.run, header.host}, hosts_.size()).first;
    lifetimes_.push_back({host->second, header.start_time, process.end_time});
    heaps_.push_back({&lifetimes_.back(), process.peak});
    by_executable_[process.executable].push_back({&lifetimes_.back(), {1, 1, 1}});
    hooks_bypassed_ |= process.hooks_bypassed;
    if (process.residence.resident.anonymous_bytes > profile_.residence.resident.anonymous_bytes) {
      profile_.residence = process.residence;
    }

    sites_.resize(catalog_.sites());
    for (const SiteUse& use : process.sites) {
      auto& [object, holders, breakdown] = sites_[use.site];
      if (use.breakdown) breakdown.merge(*use.breakdown);
      if (is_forked && !use.written && catalog_.stack(use.site).kind == ObjectKind::static_data) {
        holders.add_reader(number, use.peak);
      } else {
        holders.add_owner(number, use.peak);
      }
      object.process_footprint = std::max(object.process_footprint, use.peak.footprint);
      object.requests += use.requests;
      object.page_size = std::max(object.page_size, process.page_size);
      object.grain.raise_to(use.grain);
      object.spread.merge(use.spread);
      object.arrivals.merge(use.arrivals);
      if (std::ranges::count(object.executables, process.executable) == 0) {
        object.executables.push_back(process.executable);
      }
    }
  }

  void add_copies(const ProcessProfile& process) {
    for (const auto& [child, written] : process.copies) {
      std::vector<std::uint32_t> sites;
      for (const SiteUse& use : process.sites) {
        if (use.peak.footprint == 0 || !written.contains(use.site)) continue;
        sites_[use.site].holders.add_copy(child, use.peak);
        sites.push_back(use.site);
      }
      sharing_.add_copies(std::move(sites), lifetimes_[child]);
    }
  }

  void add_samples(const trace::Process& header, const ProcessProfile& process) {
    Tally cost = process.unattributed.sum();
    for (const SiteUse& use : process.sites) {
      sites_[use.site].object.cost += use.cost;
      cost += use.cost;
    }
    ranks_.add(header, process.peak.bytes, cost);
    cost_by_executable_[process.executable] += cost.weight;
    profile_.cost += cost;
    profile_.unattributed += process.unattributed;
    profile_.tracer_samples += process.tracer_samples;
    profile_.samples += process.samples;
    if (process.samples > 0) samples_by_cost_[process.source.cost] += process.samples;
    if (process.samples >= most_samples_) {
      most_samples_ = process.samples;
      if (!process.source.name.empty()) profile_.source = process.source;
    }
  }

  void report_gaps(Notes& notes) const {
    add_some(notes, gaps_, "traces are incomplete");
    add_some(notes, catalog_.failures(), "files could not tell their statics");
    if (lost_.events > 0) {
      notes.push_back(fmt::format(
          "{} allocations and frees were lost in tracing, so sizes and shares may be off; record "
          "again on a less busy machine, or as the program's stderr advises",
          lost_.events));
    }
    if (untraced_processes_ > 0) {
      notes.push_back(
          fmt::format("{} of the run's processes could not be traced, so their objects are "
                      "missing; the program's stderr has the cause",
                      untraced_processes_));
    }
    if (lost_.samples > 0) {
      notes.push_back(fmt::format("{} samples were lost in tracing, and {} kept", lost_.samples,
                                  profile_.samples));
    }
  }

  Rules rules_;
  Catalog catalog_;
  bool hooks_bypassed_ = false;
  std::map<std::filesystem::path, std::vector<Fork>> forks_;  // of the traces not yet replayed
  std::map<std::pair<std::string, std::string>, std::uint32_t> hosts_;
  std::map<ModuleId, std::vector<Holding>> by_executable_;   // each process holds one byte
  std::map<std::filesystem::path, Nanoseconds> last_heirs_;  // when their descendants end
  std::deque<Lifetime> lifetimes_;
  std::vector<Holding> heaps_;
  std::vector<Site> sites_;
  Sharing sharing_;
  std::map<ModuleId, double> cost_by_executable_;
  std::map<trace::Cost, std::uint64_t> samples_by_cost_;
  std::uint64_t most_samples_ = 0;
  Ranks ranks_;
  Notes gaps_;
  trace::Lost lost_;
  std::uint64_t untraced_processes_ = 0;
  Profile profile_;
};

}  // namespace

Profile build_profile(std::span<const TraceFile> files, Notes& notes) {
  std::optional<Merger> merger(std::in_place, files, std::nullopt, Rules{});
  std::optional<trace::Cost> cost;
  // Nanoseconds and misses cannot be added up.
  if (const auto& samples = merger->samples_by_cost(); samples.size() > 1) {
    cost = std::ranges::max_element(samples, {}, [](const auto& of) { return of.second; })->first;
    merger.emplace(files, cost, Rules{});
  }
  // The peak of a subset is known only by replaying it as a site of its own.
  if (const Rules rules = merger->lessons(); !rules.pack_small || !rules.divisions.empty()) {
    merger.emplace(files, cost, rules);
  }
  Profile profile = merger->finish(notes);
  if (!cost) return profile;
  notes.push_back(fmt::format(
      "these processes were sampled in different units, so only the samples from {} count; set "
      "TIERWISE_SOURCE={} for all of them",
      profile.source.name, profile.source.name));
  return profile;
}

}  // namespace tierwise::advisor
