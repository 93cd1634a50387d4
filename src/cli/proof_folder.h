// The private folder in which a job's processes leave their statistics for `tierwise run`.
#pragma once

#include <filesystem>

#include "base/unique_fd.h"

namespace tierwise::cli {

// Under `mpirun tierwise run`, the ranks that one process started share a folder, and the last to
// leave speaks for all.
class ProofFolder {
 public:
  // Throws Error.
  ProofFolder();
  ProofFolder(const ProofFolder&) = delete;
  ProofFolder& operator=(const ProofFolder&) = delete;
  ~ProofFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // Whether no other rank is left.
  bool leave();
  // Whether rank 0 used it, or a command that is no rank.
  [[nodiscard]] bool leads() const;

 private:
  bool join_ranks(const std::filesystem::path& path);

  std::filesystem::path path_;
  UniqueFd folder_;  // locked
};

}  // namespace tierwise::cli
