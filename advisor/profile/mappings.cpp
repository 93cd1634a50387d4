#include "advisor/profile/mappings.h"

namespace tierwise::advisor {

void Mappings::insert(const Mapping& mapping) {
  by_end_.emplace(mapping.block.end(), mapping);
  if (mapping.state == Mapping::State::own) sites_.begin(mapping.block);
}

void Mappings::add(const Mapping& mapping) {
  if (mapping.block.size == 0) return;
  cut(mapping.block);
  insert(mapping);
}

void Mappings::cut(const Block& range) {
  while (range.size > 0) {
    const auto next = by_end_.upper_bound(range.address);
    if (next == by_end_.end() || next->second.block.address >= range.end()) return;
    const Mapping old = by_end_.extract(next).mapped();
    const bool is_own = old.state == Mapping::State::own;
    if (is_own) sites_.end(old.block);

    // A stack cannot grow past something else.
    const bool is_stack = is_own && sites_.kind(old.block.site) == ObjectKind::stack;
    if (old.block.address < range.address && !is_stack) {
      Mapping below = old;
      below.block.size = range.address - old.block.address;
      insert(below);
    }
    if (old.block.end() > range.end()) {
      insert({{range.end(), old.block.end() - range.end(), old.block.site},
              old.state,
              old.origin + (range.end() - old.block.address),
              old.shared});
    }
  }
}

const Mapping* Mappings::find(std::uint64_t address) const {
  const auto next = by_end_.upper_bound(address);
  return next != by_end_.end() && next->second.block.address <= address ? &next->second : nullptr;
}

}  // namespace tierwise::advisor
