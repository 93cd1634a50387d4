// Where this process's statistics go: a file in the user's folder, and one in that of
// `tierwise run`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tierwise::place {

// Of a JSON object.
std::string field(const char* name, std::uint64_t number);
std::string field(const char* name, std::string_view text);

class StatisticsFiles {
 public:
  // Reads the variables.
  explicit StatisticsFiles(bool with_users);

  [[nodiscard]] bool empty() const { return files_.empty(); }
  // Replaces the files' text with an object that has these fields too.
  void write(const std::string& fields, bool complete);
  void restart_in_child();

 private:
  struct File {
    std::string folder;  // absolute
    bool is_users;       // the other is on one host alone, and ends with `tierwise run`
    std::string path;

    bool reserve();
  };

  std::vector<File> files_;
};

}  // namespace tierwise::place
