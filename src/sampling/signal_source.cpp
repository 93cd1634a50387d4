#include "sampling/signal_source.h"

#include <sys/utsname.h>

#include <cstring>

#include "base/error.h"
#include "sampling/idle_source.h"
#include "sampling/isa.h"

namespace tierwise::sampling {

// A thread's ring holds 256 samples, and no kernel ticks more than 1000 times a second.
constexpr Nanoseconds ring_lasts = 200 * millisecond;

bool timer_signals_spare_system_calls(std::string_view kernel_release) {
  return strverscmp(std::string(kernel_release).c_str(), "5.10") >= 0;
}

std::unique_ptr<Source> open_signal_source(std::string note) {
  if (perf_register_mask() == 0) {
    throw Error("the signal source can decode only x86-64 code",
                "record with perf mem, and pass its samples to advisor --samples");
  }
  utsname system{};
  uname(&system);
  if (!timer_signals_spare_system_calls(static_cast<const char*>(system.release))) {
    throw Error("before Linux 5.10, the signal source would interrupt the program's system calls",
                "allow perf_event_open, or use a newer kernel");
  }
  return std::make_unique<IdleSource>(
      trace::Source{.name = "signal", .cost = trace::Cost::stall_time, .note = std::move(note)},
      ring_lasts, true);
}

}  // namespace tierwise::sampling
