// What the variables, the plan and the machine ask of this process. These throw Error.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "preload/place/routes.h"

namespace tierwise::place {

struct Settings {
  std::string plan_path;
  std::uint64_t plan_identity = 0;  // of its file and its text
  std::vector<plan::Module> modules;
  Routing routing;
  bool filters_sizes = true;
  bool packs_small = true;
};

// Nothing if the plan does not name this program.
std::optional<Settings> read_settings();

}  // namespace tierwise::place
