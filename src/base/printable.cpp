#include "base/printable.h"

#include <fmt/format.h>

#include "base/shell.h"

namespace tierwise {

constexpr std::size_t max_command_length = 400;

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    // fmt escapes what it must, but would also double these two.
    const std::size_t length = std::min(text.find_first_of("\"\\"), text.size());
    const std::string quoted = fmt::format("{:?}", text.substr(0, length));
    result.append(quoted, 1, quoted.size() - 2).append(text.substr(length, 1));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return result;
}

std::string command_to_paste(const std::vector<std::string>& words) {
  std::string command;
  for (const std::string& word : words) {
    command += (command.empty() ? "" : " ") + shell_word(word);
  }
  // Escaped or cut off, it would be another command.
  const bool can_be_pasted =
      !command.empty() && command.size() <= max_command_length && printable(command) == command;
  return can_be_pasted ? command : "COMMAND";
}

}  // namespace tierwise
