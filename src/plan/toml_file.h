// What plans and tiers files share: TOML whose every fault is reported with file, line and cause.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/size.h"

namespace tierwise::plan {

inline constexpr std::uint64_t max_file_size = 16 * MiB;

// A value in a TomlFile, which must outlive it. Each accessor throws Error on another type.
class Value {
 public:
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string name() const;  // a word, in lower case
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::uint32_t number(std::uint32_t least, std::uint32_t most = UINT32_MAX) const;
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] std::string quantity() const;  // a number or a text, as text
  [[nodiscard]] std::vector<Value> items() const;
  [[nodiscard]] std::vector<Value> members() const;  // of a table, in the file's order

  // The key that leads to this value, in lower case.
  [[nodiscard]] std::string key() const;
  [[nodiscard]] std::optional<Value> find(std::string_view key) const;
  [[nodiscard]] Value at(std::string_view key) const;
  void allow_only(std::initializer_list<std::string_view> keys) const;
  void check_count(std::size_t count, std::size_t most, const char* things) const;

  [[nodiscard]] std::size_t line() const;
  [[nodiscard]] Error error(const std::string& cause, const std::string& remedy) const;
  [[nodiscard]] Error error(const Error& failure) const;

 private:
  friend class TomlFile;
  Value(const void* node, std::string_view key, const std::string* file_name)
      : node_(node), key_(key), file_name_(file_name) {}
  template <class Type>
  const auto& as(const char* expected) const;

  const void* node_;  // a toml::node, whose header is too slow to compile more than once
  std::string_view key_;
  const std::string* file_name_;
};

class TomlFile {
 public:
  TomlFile(std::string_view text, std::string file_name);
  [[nodiscard]] Value root() const { return {table_.get(), "file", &file_name_}; }

 private:
  std::string file_name_;
  std::shared_ptr<const void> table_;
};

// The contents of a plan or tiers file. Throws Error, which ends in `remedy` if it cannot be read.
std::string read_file(const std::string& path, const std::string& remedy);
// The same for a file that nobody named. Anyone may have left it in a shared folder, so it must be
// a regular file of this user's or of root's.
std::string read_own_file(const std::string& path, const std::string& remedy);
// Throws Error if read_file stopped at the limit.
void check_size(std::string_view text, const std::string& file_name);

// "FILE:LINE: cause; remedy".
Error error_at(const std::string& file_name, std::size_t line, std::string cause,
               const std::string& remedy);
Error error_at(const std::string& file_name, std::size_t line, const Error& failure);

// Removes the first line from `text`, and returns it without its line feed.
std::string_view take_line(std::string_view& text);

std::string lowercase(std::string_view text);
// A word of letters, digits, - and _, in lower case. Throws Error.
std::string parse_name(std::string_view text);

// TOML for any bytes. The strings are JSON too.
std::string toml_string(std::string_view text);
std::string toml_comment(std::string_view lines);
std::string toml_size(std::uint64_t bytes);

}  // namespace tierwise::plan
