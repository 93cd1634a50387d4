// The mappings and stacks of one process, at one moment of its replay. They never overlap.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "advisor/profile/block.h"
#include "advisor/profile/sites.h"

namespace tierwise::advisor {

struct Mapping {
  // A forked child's traces name no site for what it inherited, and then moved or unmapped.
  enum class State : std::uint8_t { own, inherited, gone };

  Block block;
  State state = State::own;
  std::uint64_t origin = 0;  // where an inherited one lay in the parent
  bool shared = false;       // children write to the same pages
};

// Tells `sites` of every piece that begins or ends.
class Mappings {
 public:
  explicit Mappings(Sites& sites) : sites_(sites) {}

  // Replaces whatever it overlaps.
  void add(const Mapping& mapping);
  void cut(const Block& range);

  [[nodiscard]] const Mapping* find(std::uint64_t address) const;

 private:
  void insert(const Mapping& mapping);

  Sites& sites_;
  std::map<std::uint64_t, Mapping> by_end_;
};

}  // namespace tierwise::advisor
