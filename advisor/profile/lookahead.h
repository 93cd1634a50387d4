// Frees and samples come at addresses in no order, so on a large heap each would wait for memory
// several times over. They are held back in batches, whose waits overlap.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "advisor/perf/joined_reader.h"
#include "advisor/profile/heap.h"

namespace tierwise::advisor {

// Calls `visit` with each record and its time, in the order of the trace.
template <class Visitor>
void read_ahead(JoinedReader& reader, Heap& heap, Visitor visit) {
  constexpr std::size_t batch_size = 64;
  // What lies this near to the address before it is in the cache already.
  constexpr std::uint64_t near = 4 * KiB;
  struct Held {
    Nanoseconds time;
    std::variant<trace::Allocated, trace::Freed, trace::Sample> record;
  };
  std::vector<Held> batch;
  std::vector<std::uint64_t> distant;
  const auto flush = [&] {
    for (const std::uint64_t address : distant) heap.prefetch_entries(address);
    distant.clear();
    for (const Held& held : batch)
      std::visit([&](const auto& record) { visit(record, held.time); }, held.record);
    batch.clear();
  };
  std::uint64_t previous = 0;
  const auto take = [&]<class Record>(const Record& record) {
    if constexpr (std::is_constructible_v<decltype(Held::record), Record>) {
      const auto address = static_cast<std::uint64_t>(record.address);
      if (address - std::exchange(previous, address) + near >= 2 * near) {
        heap.prefetch_page(address);
        distant.push_back(address);
      }
      if (distant.empty()) return visit(record, reader.time());
      batch.emplace_back(reader.time(), record);
      if (batch.size() == batch_size) flush();
    } else {
      flush();
      visit(record, reader.time());
    }
  };
  while (reader.next(take)) {
  }
  flush();
}

}  // namespace tierwise::advisor
