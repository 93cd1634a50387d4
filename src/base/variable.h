// The environment. A set-uid program's is its caller's, so there every variable counts as unset.
#pragma once

#include <cstdlib>
#include <initializer_list>

namespace tierwise {

// An empty variable counts as unset too.
inline const char* variable(const char* name, const char* fallback = "") noexcept {
  const char* const value = secure_getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

inline const char* first_variable(std::initializer_list<const char*> names,
                                  const char* fallback = "") noexcept {
  for (const char* const name : names) {
    if (const char* const value = variable(name, nullptr)) return value;
  }
  return fallback;
}

// This process's rank in an MPI job or a Slurm step; empty if it has none.
inline const char* launchers_rank() noexcept {
  return first_variable(
      {"PMIX_RANK", "PMI_RANK", "PMI_ID", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"});
}

}  // namespace tierwise
