#include "advisor/perf/script.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/size.h"

namespace tierwise::advisor::perf {
namespace {

constexpr std::size_t max_line = 4 * MiB;  // more than a command line can be

std::string print_it() { return fmt::format("give the output of `{}`", script_command); }

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

Script::Script(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? "/dev/stdin" : path),
      buffer_(max_line) {
  if (!file_) throw Error(with_errno("cannot open " + name_), print_it());
}

std::optional<std::string_view> Script::next_line() {
  file_.getline(buffer_.data(), static_cast<std::streamsize>(buffer_.size()));
  if (file_.bad()) throw Error(with_errno("cannot read " + name_), print_it());
  if (file_.gcount() == 0) return std::nullopt;
  ++line_number_;
  std::string_view line(buffer_.data(), file_.gcount() - (file_.good() ? 1 : 0));
  if (line.find('\0') != std::string_view::npos)
    throw Error(name_ + " is not plain text", print_it());
  if (file_.fail()) {
    throw Error(fmt::format("{}:{}: the line passes the limit of {}", name_, line_number_,
                            format_size(max_line)),
                print_it());
  }
  remove_prefix(line, "\xEF\xBB\xBF");
  return line.substr(0, line.find_last_not_of(" \t\r") + 1);
}

void Script::read_comment(std::string_view line) {
  in_command_line_ = line.starts_with("# cmdline :");
  if (line.starts_with("# captured on")) header_.emplace();
  if (!header_) return;
  if (line == "# clockid: monotonic (1)") header_->monotonic = true;
  if (remove_prefix(line, "# hostname : ")) header_->host = line;
}

std::optional<ScriptSample> Script::next() {
  while (const std::optional<std::string_view> line = next_line()) {
    if (line->starts_with('#')) {
      read_comment(*line);
      continue;
    }
    const ScriptLine parsed = parse_script_line(*line);
    if (const auto* const sample = std::get_if<ScriptSample>(&parsed)) return *sample;
    if (const auto* const lost = std::get_if<LostSamples>(&parsed)) lost_ += lost->count;
    const auto* const missing = std::get_if<MissingField>(&parsed);
    if (missing != nullptr && !in_command_line_) {
      throw Error(
          fmt::format("{}:{}: this line lacks the field {}", name_, line_number_, missing->name),
          print_it());
    }
  }
  return std::nullopt;
}

}  // namespace tierwise::advisor::perf
