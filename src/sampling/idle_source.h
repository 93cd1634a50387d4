// A source that leaves the daemon nothing to do: there are no samples, or the program takes them.
#pragma once

#include "sampling/source.h"

namespace tierwise::sampling {

class IdleSource final : public Source {
 public:
  IdleSource(trace::Source description, Nanoseconds patience, bool in_process)
      : sampler_(std::move(description), patience), in_process_(in_process) {}

  std::unique_ptr<Sampler> attach(pid_t /*process*/) override {
    return std::make_unique<IdleSampler>(sampler_);
  }
  [[nodiscard]] bool samples_in_process() const override { return in_process_; }

 private:
  class IdleSampler final : public Sampler {
   public:
    IdleSampler(trace::Source description, Nanoseconds patience)
        : description_(std::move(description)), patience_(patience) {}

    [[nodiscard]] trace::Source description() const override { return description_; }
    void follow(std::span<const pid_t> /*threads*/) override {}
    std::uint64_t drain(std::vector<RawSample>& /*samples*/) override { return 0; }
    [[nodiscard]] Nanoseconds patience() const override { return patience_; }

   private:
    trace::Source description_;
    Nanoseconds patience_;
  };

  IdleSampler sampler_;
  bool in_process_;
};

}  // namespace tierwise::sampling
