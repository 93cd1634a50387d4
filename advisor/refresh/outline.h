// A run's call stacks in the terms of their source, which outlive a build.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "advisor/profile/names.h"
#include "advisor/profile/profile.h"
#include "advisor/refresh/calls.h"

namespace tierwise::advisor {

// Both are printable, and `file` has no '|'.
struct Function {
  std::string file;  // without its folder; empty without debug information
  std::string name;  // without its scope, which inlining can hide

  auto operator<=>(const Function&) const = default;
};

struct Step {
  Function function;
  std::uint32_t line = 0;

  auto operator<=>(const Step&) const = default;
};

// Innermost first, with inlined functions, so inlining does not change it. System headers are left
// out, so another compiler does not either.
using Steps = std::vector<Step>;

class Outline {
 public:
  // Stacks with the same steps, such as two calls on one line, in the order that they were first
  // used. Each has its objects: several if its blocks are divided.
  using Twins = std::vector<std::vector<const Object*>>;
  using Stacks = std::map<std::pair<ObjectKind, Steps>, Twins>;

  // Reads the debug information of `modules` only.
  Outline(const Profile& profile, Namer& namer, std::set<ModuleId> modules);

  const Steps& steps(const Frame& frame);
  Steps steps(const std::vector<Frame>& frames);

  [[nodiscard]] const Stacks& stacks() const { return stacks_; }
  // Of the frames seen so far. Empty if none lies in the function.
  Calls calls(const Function& function);

 private:
  struct Place {
    std::string path;
    ModuleId module{};
  };

  const Profile& profile_;
  Namer& namer_;
  std::set<ModuleId> modules_;
  std::map<Frame, Steps> steps_;
  // By line, as files in different folders may have one name.
  std::map<Function, std::map<std::uint32_t, Place>> places_;
  std::map<std::string, std::vector<Digest>> files_;
  Stacks stacks_;
};

}  // namespace tierwise::advisor
