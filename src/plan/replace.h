#pragma once

#include <filesystem>
#include <string_view>

namespace tierwise::plan {

// A reader sees the old plan or the new one, whole. Follows symbolic links and keeps permissions;
// a device or a pipe is simply written to. Throws Error.
void replace_plan(const std::filesystem::path& path, std::string_view text);
void replace_tiers_file(const std::filesystem::path& path, std::string_view text);

}  // namespace tierwise::plan
