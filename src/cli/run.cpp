#include <optional>

#include "base/printable.h"
#include "base/variable.h"
#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/proof.h"
#include "cli/proof_folder.h"

namespace tierwise::cli {
namespace {

// Returns the plan's path.
std::string set_variables(const RunOptions& options) {
  preload(Part::libplace);
  const bool plan_is_default = options.plan.empty() && *variable("TIERWISE_PLAN") == '\0';
  const std::string plan = set_path_variable("TIERWISE_PLAN", options.plan, "tierwise.plan");
  if (plan_is_default) set_variable("TIERWISE_DEFAULT_PLAN", variable("TIERWISE_PLAN"));
  set_path_variable("TIERWISE_TIERS", options.tiers);
  set_path_variable("TIERWISE_STATS", options.stats);
  set_variable("TIERWISE_BACKEND", options.backend);
  set_variable("TIERWISE_PROCESSES", options.processes);
  if (options.no_size_filter) set_variable("TIERWISE_SIZE_FILTER", "off");
  return plan;
}

// Of a job on many hosts, only the first prints its table.
void report(const ProofFolder& folder, const std::string& plan, bool preload_is_ignored) {
  const Proof proof(folder.path());
  if (proof.is_empty() && !preload_is_ignored) {
    tell("nothing was placed, as no process on this host ran a program that " + printable(plan) +
         " names; check that it is this command's plan");
  }
  if (const std::string table = proof.table(); !table.empty() && folder.leads()) tell(table);
  for (const std::string& warning : proof.warnings()) tell(warning);
}

}  // namespace

// Nothing that befalls the table may cost the command its run or its status.
Ending run(const RunOptions& options, const Words& command) {
  const std::string plan = set_variables(options);
  const bool ignored = warn_if_preload_is_ignored(command[0]);
  std::optional<ProofFolder> folder;
  try {
    if (!options.quiet) folder.emplace();
  } catch (const Error& error) {
    tell(error.what());
  }
  if (!folder) become(command);

  set_variable("TIERWISE_PROOF", folder->path());
  const Ending ending = run_child(command);
  try {
    if (folder->leave()) report(*folder, plan, ignored);
  } catch (const std::exception& error) {
    tell(std::string("cannot read the statistics: ") + error.what());
  }
  return ending;
}

}  // namespace tierwise::cli
