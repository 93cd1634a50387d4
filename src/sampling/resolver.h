// Turns the raw samples of one process into the accesses that it was waiting for.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "sampling/isa.h"
#include "sampling/raw_sample.h"
#include "trace/records.h"

namespace tierwise::sampling {

// Give it modules and samples in time order. It reads code from the modules' files, never from
// the process, which may be gone or may not let us.
class Resolver {
 public:
  // Without a skid, it takes that of this machine's timer.
  explicit Resolver(std::optional<Skid> skid = {});
  ~Resolver();

  void add(const trace::ModuleLoaded& module);
  void remove(ModuleId module);

  // Appends one sample or more, whose weights add up to that of `raw`.
  void resolve(const RawSample& raw, std::vector<trace::Sample>& samples);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tierwise::sampling
