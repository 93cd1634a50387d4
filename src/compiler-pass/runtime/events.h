// Hardware counters, or any other events of perf_event_open, for one thread.
#pragma once

#include "compiler-pass/file_format.h"

namespace tierwise::regions {

// Takes a list such as "instructions,dram=cache-misses", and notes in `header` those that work.
void choose_events(const char* list, FileHeader& header);

// Starts as zeroed memory.
class Events {
 public:
  // False if the chosen events cannot be had.
  bool open();
  void close();

  [[nodiscard]] bool is_open() const { return count_ != 0; }
  // These close the events if they fail.
  bool start();
  bool stop(EventValues& totals);

 private:
  friend void choose_events(const char* list, FileHeader& header);

  bool add(unsigned index);
  [[nodiscard]] bool is_ours(unsigned index) const;
  bool read(EventValues& values);

  unsigned count_;
  std::array<int, max_events> descriptors_;
  std::array<std::uint64_t, max_events> ids_;
  EventValues at_start_;
};

}  // namespace tierwise::regions
