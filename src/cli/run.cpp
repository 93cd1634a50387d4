#include "base/variable.h"
#include "cli/commands.h"
#include "cli/environment.h"

namespace tierwise::cli {

void run(const RunOptions& options, const Words& command) {
  preload(Part::libplace);
  const bool plan_is_default = options.plan.empty() && *variable("TIERWISE_PLAN") == '\0';
  set_path_variable("TIERWISE_PLAN", options.plan, "tierwise.plan");
  if (plan_is_default) set_variable("TIERWISE_DEFAULT_PLAN", variable("TIERWISE_PLAN"));
  set_path_variable("TIERWISE_TIERS", options.tiers);
  set_path_variable("TIERWISE_STATS", options.stats);
  set_variable("TIERWISE_BACKEND", options.backend);
  if (options.no_size_filter) set_variable("TIERWISE_SIZE_FILTER", "off");
  warn_if_preload_is_ignored(command[0]);
  become(command);
}

}  // namespace tierwise::cli
