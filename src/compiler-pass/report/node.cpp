#include "compiler-pass/report/node.h"

#include <algorithm>

#include "base/clock.h"
#include "compiler-pass/report/flow.h"

namespace tierwise::regions {
namespace {

double real(std::uint64_t number) { return static_cast<double>(number); }

void add_accesses(Work& work, const Shape::Accesses& accesses, double runs,
                  const Recording::Counters& counters) {
  const bool is_stack =
      accesses.place < place::first_argument
          ? accesses.place == place::stack
          : (counters.record.on_stack >> (accesses.place - place::first_argument) & 1) != 0;
  const double count = runs * real(accesses.count);
  const double bytes = (runs * real(accesses.bytes)) + real(counters.values[accesses.counter]);
  const auto stack_part = [&](double all, std::uint64_t counter) {
    return is_stack ? all : std::min(all, real(counters.values[counter]));
  };
  const double stack_count = stack_part(count, accesses.stack_count_counter);
  const double stack_bytes = stack_part(bytes, accesses.stack_bytes_counter);
  const bool writes = accesses.is_write != 0;
  (writes ? work.stores : work.loads) += count - stack_count;
  (writes ? work.bytes_written : work.bytes_read) += bytes - stack_bytes;
  (writes ? work.stack_stores : work.stack_loads) += stack_count;
  (writes ? work.stack_bytes_written : work.stack_bytes_read) += stack_bytes;
}

void add_function(NodeSummary& node, const Shape& shape, const Recording::Counters& counters) {
  const Flow flow = solve_flow(shape, counters.values);
  node.added_instructions += flow.added;
  const FunctionName function{shape.function, {shape.file, shape.line}};
  for (const Shape::Block& block : shape.blocks) {
    const double runs = real(flow.runs[block.node]);
    Work work{.integer = runs * real(block.integer),
              .floating_point = runs * real(block.floating),
              .control_flow = runs * real(block.control)};
    for (const Shape::Accesses& accesses : block.accesses)
      add_accesses(work, accesses, runs, counters);
    if (runs == 0 && work.bytes() == 0) continue;
    BlockWork& row = node.blocks[{function,
                                  block.number,
                                  block.part,
                                  {shape.texts[block.file], block.first_line},
                                  block.last_line}];
    row.runs += runs;
    row.work.add(work);
    node.work.add(work);
    node.added_instructions += runs * real(block.added);
    for (const Shape::Call& call : block.calls) {
      const double failures =
          call.counter == no_counter ? runs : real(counters.values[call.counter]);
      if (failures == 0) continue;
      node.unfollowed_calls[{shape.texts[call.callee], {shape.texts[call.file], call.line}}] +=
          failures;
    }
  }
}

// What the counted executions would have taken without counters.
double without_counters(const NodeSummary& node, double counted_time, double uncounted_time) {
  // Nothing waits for our instructions, so most run in slots that the program leaves idle.
  constexpr double relative_cost = 1.0 / 3;
  const double operations = node.work.operations();
  const double added = operations > 0 ? node.added_instructions / operations : 0;
  const auto& [uncounted, counted] = node.record->tally.modes;
  if (uncounted.executions == 0) return counted_time / (1 + (relative_cost * added));
  // Executions may differ for reasons of their own, so our instructions bound the measurement.
  constexpr double highest_cost = 4;
  return std::clamp(uncounted_time * real(counted.executions) / real(uncounted.executions),
                    counted_time / (1 + (highest_cost * added)), counted_time);
}

void add_times(NodeSummary& node, const Recording& recording) {
  const FileHeader& header = recording.header;
  Tally tally = node.record->tally;
  if (tally.running_since != 0) {
    const std::uint64_t end = recording.is_running ? recording.read_at : header.ended;
    node.is_unfinished = end == 0;
    tally.last = std::max(end, tally.running_since);
    tally.modes[tally.running_mode].time += tally.last - tally.running_since;
  }
  if (tally.first != 0) {
    node.first = header.epoch + tally.first;
    node.last = header.epoch + tally.last;
  }
  const auto without_clock = [&](const Tally::Mode& mode) {
    return std::max(real(mode.time) - (real(mode.spans) * real(header.clock_cost)), 0.0);
  };
  const auto& [uncounted, counted] = tally.modes;
  node.seconds = (real(uncounted.time) + real(counted.time)) / second;
  node.corrected_seconds =
      (without_clock(uncounted) +
       without_counters(node, without_clock(counted), without_clock(uncounted))) /
      second;
}

}  // namespace

std::map<std::uint64_t, NodeSummary> summarise_nodes(const Recording& recording) {
  std::map<std::uint64_t, NodeSummary> nodes;
  for (const auto& [offset, record] : recording.nodes) {
    NodeSummary& node = nodes[offset];
    node.record = &record;
    if (record.parent != 0) node.parent = &nodes.at(record.parent);
    const auto& [uncounted, counted] = record.tally.modes;
    if (node.is_worker()) {
      node.scale = node.parent->scale;
    } else if (counted.executions != 0) {
      node.scale = 1 + (real(uncounted.executions) / real(counted.executions));
    }
  }
  for (const Recording::Counters& counters : recording.counters) {
    add_function(nodes.at(counters.record.node), recording.functions.at(counters.record.function),
                 counters);
  }
  for (auto& [offset, node] : nodes) add_times(node, recording);
  return nodes;
}

}  // namespace tierwise::regions
