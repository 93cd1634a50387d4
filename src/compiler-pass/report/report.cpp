#include "compiler-pass/report/report.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "compiler-pass/report/node.h"

namespace tierwise::regions {
namespace {

// A thread's time in executions that it began itself, and between which moments they lie.
struct Stay {
  std::uint64_t first = ~std::uint64_t{0};
  std::uint64_t last = 0;
  double seconds = 0;
  double corrected_seconds = 0;
};

struct Gathered {
  RegionReport region;
  std::uint64_t own_end = 0;  // when the last execution ended
  std::uint64_t workers_end = 0;
  // By the recording's index and the thread's offset.
  std::map<std::pair<std::size_t, std::uint64_t>, std::pair<ThreadReport, Stay>> threads;
};

void add_blocks(Blocks& sum, const Blocks& blocks, double factor) {
  for (const auto& [name, block] : blocks) {
    BlockWork& row = sum[name];
    row.runs += factor * block.runs;
    row.work.add(block.work, factor);
  }
}

// False if the kernel never gave the events a turn.
bool add_events(Totals& totals, const EventValues& values, const FileHeader& header,
                double factor) {
  const auto enabled = static_cast<double>(values[0]);
  const auto running = static_cast<double>(values[1]);
  if (running == 0) return enabled == 0;
  for (std::size_t index = 0; index < header.event_count; ++index) {
    const double count = static_cast<double>(values[2 + index]) * factor * (enabled / running);
    totals.events[text_in(header.event_names[index])] += count;
    if (index != header.dram_event) continue;
    totals.dram_bytes =
        totals.dram_bytes.value_or(0) + (count * static_cast<double>(header.line_size));
  }
  return true;
}

void add_executions(Totals& totals, const NodeSummary& node) {
  const Tally& tally = node.record->tally;
  totals.executions += tally.reentries;
  totals.counted_executions += tally.reentries;
  totals.recursive_executions += tally.reentries;
  if (node.is_worker()) return;
  totals.executions += tally.modes[0].executions + tally.modes[1].executions;
  totals.counted_executions += tally.modes[1].executions;
}

class Gatherer {
 public:
  void add(const Recording& recording) {
    const FileHeader& header = recording.header;
    if (report_.processes++ == 0) report_.program = text_in(header.program);
    report_.is_running |= recording.is_running;
    report_.lost_counts |= header.lost_counts != 0;
    report_.lost_events |= header.lost_events != 0;
    for (const auto& [offset, node] : summarise_nodes(recording)) {
      if (!node.is_idle()) add_to_enclosing(recording, node);
    }
  }

  Report finish() && {
    for (auto& [name, gathered] : regions_) report_.regions.push_back(sum_up(std::move(gathered)));
    std::ranges::stable_sort(report_.regions, std::greater(), &RegionReport::seconds);
    return std::move(report_);
  }

 private:
  void add_to_enclosing(const Recording& recording, const NodeSummary& node) {
    // A worker joins only the counted executions, so it stands for the others too.
    double unseen = 1;
    bool is_own = true;
    bool is_innermost = true;
    for (const NodeSummary* outer = &node; outer != nullptr; outer = outer->parent) {
      if (outer->is_worker()) {
        unseen *= outer->scale;
        is_own = false;
        continue;
      }
      const Recording::Region& source = recording.regions.at(outer->record->region);
      Gathered& gathered = regions_[source.name];
      RegionReport& region = gathered.region;
      region.name = source.name;
      region.source = {source.file, source.line};
      const double scale = node.is_worker() ? unseen : unseen * node.scale;
      region.is_sampled |= scale != 1;
      for (const auto& [call, count] : node.unfollowed_calls)
        region.unfollowed_calls[call] += scale * count;

      auto& [thread, stay] = gathered.threads[{report_.processes, node.record->thread}];
      thread.pid = recording.header.pid;
      thread.tid = recording.tids.at(node.record->thread);
      if (std::exchange(is_innermost, false)) add_executions(thread, node);
      thread.seconds += unseen * node.seconds;
      thread.corrected_seconds += unseen * node.corrected_seconds;
      thread.is_unfinished |= node.is_unfinished;
      thread.work.add(node.work, scale);
      add_blocks(thread.blocks, node.blocks, scale);
      report_.lost_events |=
          !add_events(thread, node.record->tally.events, recording.header, unseen);
      std::uint64_t& end = is_own ? gathered.own_end : gathered.workers_end;
      if (is_own || !recording.is_running) end = std::max(end, node.last);
      if (is_own && node.first != 0) {
        stay = {std::min(stay.first, node.first), std::max(stay.last, node.last),
                stay.seconds + node.seconds, stay.corrected_seconds + node.corrected_seconds};
      }
    }
  }

  // Threads whose stays overlap ran side by side, so the longest is their time.
  static void add_wall_time(RegionReport& region, std::vector<Stay> stays) {
    std::ranges::sort(stays, {}, &Stay::first);
    for (auto stay = stays.begin(); stay != stays.end();) {
      Stay group = *stay;
      while (++stay != stays.end() && stay->first < group.last) {
        group = {group.first, std::max(group.last, stay->last),
                 std::max(group.seconds, stay->seconds),
                 std::max(group.corrected_seconds, stay->corrected_seconds)};
      }
      region.seconds += group.seconds;
      region.corrected_seconds += group.corrected_seconds;
    }
  }

  static RegionReport sum_up(Gathered gathered) {
    RegionReport& region = gathered.region;
    std::vector<Stay> stays;
    for (auto& [key, entry] : gathered.threads) {
      const ThreadReport& thread = region.threads.emplace_back(std::move(entry.first));
      stays.push_back(entry.second);
      region.executions += thread.executions;
      region.counted_executions += thread.counted_executions;
      region.recursive_executions += thread.recursive_executions;
      region.is_unfinished |= thread.is_unfinished;
      region.work.add(thread.work);
      add_blocks(region.blocks, thread.blocks, 1);
      for (const auto& [name, count] : thread.events) region.events[name] += count;
      if (thread.dram_bytes) region.dram_bytes = region.dram_bytes.value_or(0) + *thread.dram_bytes;
    }
    // Their bytes are in the region and their time is not, so any bandwidth would be too high.
    region.is_unfinished |= gathered.workers_end > gathered.own_end;
    add_wall_time(region, std::move(stays));
    return std::move(region);
  }

  Report report_;
  std::map<std::string, Gathered> regions_;
};

std::pair<double, double> rank_of(const Work& work) { return {work.bytes(), work.operations()}; }

}  // namespace

void Work::add(const Work& other, double factor) {
  for (const auto& [name, field] : work_fields) this->*field += factor * other.*field;
}

std::optional<double> Totals::bandwidth(std::optional<double> bytes) const {
  if (!bytes || is_unfinished || corrected_seconds <= 0) return std::nullopt;
  return *bytes / corrected_seconds;
}

double RegionReport::imbalance(double (Work::*measure)() const) const {
  double most = 0;
  for (const ThreadReport& thread : threads) most = std::max(most, (thread.work.*measure)());
  return most == 0 ? 0 : (most * static_cast<double>(threads.size()) / (work.*measure)()) - 1;
}

std::vector<std::pair<FunctionName, Work>> RegionReport::ranked_functions() const {
  std::vector<std::pair<FunctionName, Work>> functions;
  for (const auto& [name, block] : blocks) {
    if (functions.empty() || functions.back().first != name.function) {
      functions.emplace_back(name.function, Work{});
    }
    functions.back().second.add(block.work);
  }
  std::ranges::stable_sort(functions, std::greater(),
                           [](const auto& function) { return rank_of(function.second); });
  return functions;
}

std::vector<const Blocks::value_type*> RegionReport::ranked_blocks() const {
  std::vector<const Blocks::value_type*> ranked;
  ranked.reserve(blocks.size());
  for (const auto& block : blocks) ranked.push_back(&block);
  std::ranges::stable_sort(ranked, std::greater(),
                           [](const auto* block) { return rank_of(block->second.work); });
  return ranked;
}

Report make_report(std::span<const Recording> recordings) {
  Gatherer gatherer;
  for (const Recording& recording : recordings) gatherer.add(recording);
  return std::move(gatherer).finish();
}

}  // namespace tierwise::regions
