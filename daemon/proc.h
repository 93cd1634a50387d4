// What /proc says of a traced process. One that is gone or hidden has no threads or memory.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "trace/records.h"

namespace tierwise::daemon {

bool is_running(pid_t pid);
std::vector<std::string> command_of(pid_t pid);
// Nothing if we have no descriptor to look with.
std::optional<std::vector<pid_t>> threads_of(pid_t pid);
std::optional<trace::Resident> resident_memory_of(pid_t pid);

}  // namespace tierwise::daemon
