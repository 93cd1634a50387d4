#include "sampling/resolver.h"

#include <map>
#include <optional>
#include <unordered_map>

#include "sampling/code_file.h"
#include "sampling/isa.h"
#include "sampling/skid.h"

namespace tierwise::sampling {
namespace {

// Caches start afresh at these sizes, so memory does not grow with the length of a run.
constexpr std::size_t most_routines = 2048;
constexpr std::size_t most_decisions = 32768;

class Module {
 public:
  explicit Module(trace::ModuleLoaded loaded) : loaded_(std::move(loaded)) {}

  [[nodiscard]] const trace::ModuleLoaded& loaded() const { return loaded_; }

  const Blame& blame(std::uint64_t address, Skid skid) {
    if (skid != std::exchange(skid_, skid) || decisions_.size() >= most_decisions)
      decisions_.clear();
    const auto [decision, is_new] = decisions_.try_emplace(address);
    if (is_new) decision->second = decide(address);
    return decision->second;
  }

 private:
  Blame decide(std::uint64_t address) {
    if (!file_) file_.emplace(loaded_);  // most modules are never sampled
    const std::optional<CodeRange> range = file_->routine_at(address);
    if (!range) return {};
    if (routines_.size() >= most_routines) routines_.clear();
    std::unique_ptr<Routine>& routine = routines_[*range];
    if (!routine) routine = decode_routine(range->start, file_->code(*range));
    return routine->blame(address, skid_);
  }

  trace::ModuleLoaded loaded_;
  std::optional<CodeFile> file_;
  std::map<CodeRange, std::unique_ptr<Routine>> routines_;
  std::unordered_map<std::uint64_t, Blame> decisions_;
  Skid skid_ = Skid::usual;
};

}  // namespace

struct Resolver::State {
  std::map<std::uint64_t, Module> modules;  // by their ends
  Reuse reuse;
  std::optional<Skid> skid;
};

Resolver::Resolver(std::optional<Skid> skid) : state_(std::make_unique<State>()) {
  state_->skid = skid;
  if (!skid) start_measuring_skid();
}

Resolver::~Resolver() = default;

void Resolver::add(const trace::ModuleLoaded& module) {
  if (module.start >= module.end) return;
  // Whatever lay there has gone, even if nobody saw it go.
  auto old = state_->modules.upper_bound(module.start);
  while (old != state_->modules.end() && old->second.loaded().start < module.end)
    old = state_->modules.erase(old);
  state_->modules.try_emplace(module.end, module);
}

void Resolver::remove(ModuleId module) {
  std::erase_if(state_->modules, [&](const auto& it) { return it.second.loaded().id == module; });
}

void Resolver::resolve(const RawSample& raw, std::vector<trace::Sample>& samples) {
  if (!raw.registers) {
    samples.push_back(raw.sample);
    return;
  }
  static const Blame no_code;
  const std::uint64_t address = raw.sample.instruction;
  const auto module = state_->modules.upper_bound(address);
  const bool found = module != state_->modules.end() && module->second.loaded().start <= address;
  const Skid skid = state_->skid.value_or(current_skid());
  apportion(found ? module->second.blame(address, skid) : no_code, raw.sample, *raw.registers,
            state_->reuse, samples);
}

}  // namespace tierwise::sampling
