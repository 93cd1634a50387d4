#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "base/error.h"
#include "base/variable.h"

namespace tierwise {

// A new folder that is removed with its contents. Throws Error.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    if (mkdtemp(path_.data()) == nullptr)
      throw Error(with_errno("cannot create " + path_), "set TMPDIR to a folder with room");
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::absolute(variable("TMPDIR", "/tmp")) / "tierwise-XXXXXX";
};

}  // namespace tierwise
