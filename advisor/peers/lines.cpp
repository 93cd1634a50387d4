#include "advisor/peers/lines.h"

#include "plan/toml_file.h"

namespace tierwise::advisor {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(trimmed(text.substr(0, end)));
  }
  return parts;
}

void for_each_line(std::string_view text, const std::string& file_name,
                   const std::function<void(std::string_view)>& read) {
  plan::check_size(text, file_name);
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string plain = with_plain_spaces(plan::take_line(text));
    const std::string_view line = trimmed(plain);
    try {
      if (line.find_first_of(std::string_view("\0\r", 2)) != std::string_view::npos) {
        throw Error("the line is not plain text", "save the file as UTF-8, with LF or CRLF");
      }
      if (line.size() > max_line_size) {
        throw Error("the line passes the limit of " + format_size(max_line_size),
                    "check that it is the right file");
      }
      if (!line.empty()) read(line);
    } catch (const Error& failure) {
      throw plan::error_at(file_name, number, failure);
    }
  }
}

}  // namespace tierwise::advisor
