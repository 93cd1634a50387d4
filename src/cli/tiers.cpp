#include "plan/tiers.h"

#include "cli/commands.h"
#include "machine/discover.h"

namespace tierwise::cli {

void tiers() { print(plan::format_tiers(machine::discover_tiers())); }

}  // namespace tierwise::cli
