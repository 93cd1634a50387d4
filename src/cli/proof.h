// What a job's processes say that they placed, added up.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace tierwise::cli {

class Proof {
 public:
  // Reads the folder's statistics files.
  explicit Proof(const std::filesystem::path& folder);

  // Whether any process had a word to say, if only why it was idle.
  [[nodiscard]] bool is_empty() const { return processes_ + idle_ == 0; }
  // Empty if there is no site to show.
  [[nodiscard]] std::string table() const;
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  struct Site {
    std::string name;
    std::string tier;
    std::uint64_t matches = 0;
    std::uint64_t placed = 0;
    std::uint64_t refused = 0;
    std::uint64_t present = 0;
    std::uint64_t resident = 0;
    std::string backend;

    void operator+=(const Site& other);
    [[nodiscard]] std::string row() const;
  };

  void add(const std::filesystem::path& file);

  std::map<std::pair<std::size_t, std::string>, Site> sites_;  // by position and name
  std::size_t processes_ = 0;
  std::size_t incomplete_ = 0;
  std::uint64_t missed_mappings_ = 0;
  std::size_t idle_ = 0;
  std::string idle_reason_;
  bool fast_is_huge_pages_ = false;
  bool omits_processes_ = false;
  bool idle_were_told_ = false;  // on their own stderr
};

}  // namespace tierwise::cli
