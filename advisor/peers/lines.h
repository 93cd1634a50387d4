// What the files of other tools share: they are read line by line.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/size.h"

namespace tierwise::advisor {

inline constexpr std::uint64_t max_line_size = MiB;

std::string_view trimmed(std::string_view text);

// The parts between separators, trimmed. There is at least one.
std::vector<std::string_view> split(std::string_view text, char separator);

// Calls `read` with each line that is not blank, trimmed. An Error from it gains file and line.
void for_each_line(std::string_view text, const std::string& file_name,
                   const std::function<void(std::string_view)>& read);

}  // namespace tierwise::advisor
