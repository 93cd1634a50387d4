// Users' text, made safe to print.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tierwise {

// Escapes what a terminal would not simply show: control characters and broken UTF-8.
std::string printable(std::string_view text);

// As a shell would take it; or "COMMAND" if it is too long or odd to paste.
std::string command_to_paste(const std::vector<std::string>& words);

}  // namespace tierwise
