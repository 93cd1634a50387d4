// Where the program itself has asked for huge pages, or refused them. The kernel keeps one flag for
// its advice and ours, and its own must stand.
#pragma once

#include "backends/intervals.h"

namespace tierwise::backends {

struct ProgramsAdvice {
  Intervals wanted;
  Intervals refused;

  void note(Range pages, bool wants) {
    forget(pages);
    (wants ? wanted : refused).add(pages);
  }

  void forget(Range pages) {
    wanted.remove(pages);
    refused.remove(pages);
  }

  // mremap spreads a mapping's advice over all that it becomes.
  void move(Range from, Range to) {
    const bool refuses = refused.bytes_in(from) != 0;
    const bool wants = wanted.bytes_in(from) != 0;
    forget(from);
    forget(to);
    if (refuses || wants) note(to, !refuses);
  }
};

}  // namespace tierwise::backends
