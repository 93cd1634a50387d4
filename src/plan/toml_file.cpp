#include "plan/toml_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <sstream>

#define TOML_ENABLE_WINDOWS_COMPAT 0
// Its assertions fire on some malformed files, which it otherwise reports as errors.
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>

#include "base/unique_fd.h"

namespace tierwise::plan {
namespace {

// toml++ recurses once for each part of a dotted key. Ours have two at most.
constexpr std::ptrdiff_t max_dots_in_line = 1000;

const toml::node& node_of(const void* node) { return *static_cast<const toml::node*>(node); }

void check_limits(std::string_view text, const std::string& file_name) {
  check_size(text, file_name);
  for (std::size_t line = 1; !text.empty(); ++line) {
    if (std::ranges::count(take_line(text), '.') > max_dots_in_line) {
      throw error_at(file_name, line, "the line has over 1000 dots", "shorten it");
    }
  }
}

char lower(char letter) {
  // tolower would follow the locale of the program that we are loaded into.
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

bool spells(std::string_view written, std::string_view key) {
  return std::ranges::equal(written, key, {}, lower);
}

UniqueFd open_to_read(const std::string& path, int flags, const std::string& remedy) {
  UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | flags));
  if (!file) throw Error(with_errno("cannot open " + path), remedy);
  return file;
}

std::string read_all(const UniqueFd& file, const std::string& path, const std::string& remedy) {
  std::string text;
  std::array<char, 4 * KiB> buffer{};
  while (text.size() <= max_file_size) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size()));
    if (count < 0) throw Error(with_errno("cannot read " + path), remedy);
    if (count == 0) break;
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return text;
}

}  // namespace

Error error_at(const std::string& file_name, std::size_t line, std::string cause,
               const std::string& remedy) {
  std::ranges::replace_if(cause, [](unsigned char byte) { return byte < ' ' || byte == 127; }, '?');
  return {file_name + ':' + std::to_string(std::max<std::size_t>(line, 1)) + ": " + cause, remedy};
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

Error error_at(const std::string& file_name, std::size_t line, const Error& failure) {
  const std::string_view message = failure.what();
  const std::size_t split = message.rfind("; ");
  return error_at(file_name, line, std::string(message.substr(0, split)),
                  std::string(message.substr(split + 2)));
}

template <class Type>
const auto& Value::as(const char* expected) const {
  const auto* value = node_of(node_).as<Type>();
  if (value == nullptr) {
    throw error("'" + key() + "' has the wrong type", std::string("write ") + expected);
  }
  return *value;
}

std::string Value::text() const { return *as<std::string>("text in quotes"); }

std::string Value::name() const {
  const std::string written = text();
  try {
    return parse_name(written);
  } catch (const Error& failure) {
    throw error(failure);
  }
}

bool Value::flag() const { return *as<bool>("true or false"); }

std::uint32_t Value::number(std::uint32_t least, std::uint32_t most) const {
  const std::int64_t value = *as<std::int64_t>("a whole number");
  if (value < least || value > most) {
    throw error("'" + key() + "' cannot be " + std::to_string(value),
                "use a number from " + std::to_string(least) + " to " + std::to_string(most));
  }
  return static_cast<std::uint32_t>(value);
}

std::uint64_t Value::size() const {
  const auto* bytes = node_of(node_).as_integer();
  const std::string written = bytes != nullptr
                                  ? std::to_string(bytes->get())
                                  : *as<std::string>("a size like 4096 or \"1.5 GiB\"");
  try {
    return parse_size(written);
  } catch (const Error& failure) {
    throw error(failure);
  }
}

std::string Value::quantity() const {
  const toml::node& node = node_of(node_);
  if (!node.is_number()) return *as<std::string>("a number, or one with its unit in quotes");
  std::ostringstream out;
  out << toml::json_formatter(node);
  return std::move(out).str();
}

std::vector<Value> Value::items() const {
  std::vector<Value> result;
  for (const toml::node& item : as<toml::array>("a list: [a, b], or tables under [[headings]]")) {
    result.push_back({&item, key_, file_name_});
  }
  return result;
}

std::vector<Value> Value::members() const {
  std::vector<Value> result;
  for (const auto& [key, member] : as<toml::table>("a table")) {
    result.push_back({&member, key.str(), file_name_});
  }
  std::ranges::sort(result, std::less{},
                    [](const Value& member) { return node_of(member.node_).source().begin; });
  return result;
}

std::string Value::key() const { return lowercase(key_); }

std::optional<Value> Value::find(std::string_view key) const {
  std::optional<Value> found;
  for (const auto& [written, member] : as<toml::table>("a table")) {
    if (!spells(written.str(), key)) continue;
    const Value value(&member, written.str(), file_name_);
    if (found) {
      throw(value.line() > found->line() ? value : *found)
          .error("'" + value.key() + "' is spelt in two ways", "keep one");
    }
    found = value;
  }
  return found;
}

Value Value::at(std::string_view key) const {
  if (const std::optional<Value> found = find(key)) return *found;
  throw error("this " + this->key() + " has no '" + std::string(key) + "'", "add it");
}

void Value::allow_only(std::initializer_list<std::string_view> keys) const {
  for (const auto& [key, member] : as<toml::table>("a table")) {
    const std::string_view written = key.str();
    if (std::ranges::any_of(keys, [&](auto known) { return spells(written, known); })) continue;
    std::string known;
    for (const std::string_view each : keys) known.append(known.empty() ? "" : ", ").append(each);
    throw error_at(*file_name_, key.source().begin.line,
                   "unknown key '" + std::string(key.str()) + "'", "use one of " + known);
  }
}

std::size_t Value::line() const { return node_of(node_).source().begin.line; }

Error Value::error(const std::string& cause, const std::string& remedy) const {
  return error_at(*file_name_, line(), cause, remedy);
}

Error Value::error(const Error& failure) const { return error_at(*file_name_, line(), failure); }

TomlFile::TomlFile(std::string_view text, std::string file_name)
    : file_name_(std::move(file_name)) {
  check_limits(text, file_name_);
  try {
    table_ = std::shared_ptr<const toml::node>(std::make_shared<toml::table>(toml::parse(text)));
  } catch (const toml::parse_error& failure) {
    throw error_at(file_name_, failure.source().begin.line, std::string(failure.description()),
                   "write TOML in UTF-8, with names and sizes in quotes");
  }
}

std::string read_file(const std::string& path, const std::string& remedy) {
  return read_all(open_to_read(path, 0, remedy), path, remedy);
}

std::string read_own_file(const std::string& path, const std::string& remedy) {
  // Opening a pipe would wait for its writer.
  const UniqueFd file = open_to_read(path, O_NONBLOCK | O_NOCTTY, remedy);
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    throw Error(path + " is not a regular file", remedy);
  }
  if (status.st_uid != geteuid() && status.st_uid != 0) {
    throw Error(path + " belongs to another user, so it is not used by default", remedy);
  }
  return read_all(file, path, remedy);
}

void check_size(std::string_view text, const std::string& file_name) {
  if (text.size() > max_file_size) {
    throw Error(file_name + " is larger than the limit of " + format_size(max_file_size),
                "check that it is the right file");
  }
}

std::string lowercase(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower);
  return result;
}

std::string parse_name(std::string_view text) {
  std::string word = lowercase(text);
  word.erase(word.find_last_not_of(' ') + 1).erase(0, word.find_first_not_of(' '));
  if (word.empty() ||
      word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string::npos) {
    throw Error("'" + word + "' is not a name", "use letters, digits, - and _");
  }
  return word;
}

std::string toml_string(std::string_view text) {
  std::ostringstream out;
  out << toml::json_formatter(toml::value<std::string>(text),
                              toml::format_flags::allow_unicode_strings);
  return std::move(out).str();
}

std::string toml_comment(std::string_view lines) {
  std::string result;
  while (!lines.empty()) {
    // What may stand in a string may stand in a comment, where " and \ need no escape.
    const std::string quoted = toml_string(take_line(lines));
    result += quoted.size() == 2 ? "#" : "# ";
    for (std::size_t at = 1; at + 1 < quoted.size(); ++at) {
      if (quoted[at] == '\\' && (quoted[at + 1] == '"' || quoted[at + 1] == '\\')) ++at;
      result += quoted[at];
    }
    result += '\n';
  }
  return result;
}

std::string toml_size(std::uint64_t bytes) {
  for (const auto& [unit, name] : {std::pair{GiB, " GiB\""}, {MiB, " MiB\""}, {KiB, " KiB\""}}) {
    if (bytes != 0 && bytes % unit == 0) return '"' + std::to_string(bytes / unit) + name;
  }
  return std::to_string(bytes);
}

}  // namespace tierwise::plan
