// Sets up the environment that a command inherits.
#pragma once

#include <filesystem>
#include <string>

#include "base/parts.h"

namespace tierwise::cli {

// Throws Error if the part is missing.
std::string path_of(Part part);

// A value for LD_PRELOAD, with the library ahead of those that the user preloads. Throws Error.
std::string preloading(Part library);
void preload(Part library);

// Does nothing if `value` is empty.
void set_variable(const char* name, const std::string& value);

// Takes `option`, else the variable's value, else `fallback`, and makes it absolute, since the
// command may change folder before it starts others. Returns it as given.
std::filesystem::path set_path_variable(const char* name, const std::string& option,
                                        const char* fallback = "");

// Tells the user if the loader will not preload anything into `program`.
bool warn_if_preload_is_ignored(const std::string& program);

}  // namespace tierwise::cli
