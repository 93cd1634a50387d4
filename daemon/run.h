// What the processes of one run on this host have in common.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>

#include "sampling/source.h"
#include "trace/handshake.h"
#include "trace/records.h"

namespace tierwise::daemon {

// Any thread may call it.
class Run {
 public:
  // An empty name is made up from the date.
  Run(std::filesystem::path folder, std::string source_name, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] channel::Clock clock() const { return clock_; }

  [[nodiscard]] trace::Process describe(pid_t pid, const channel::Hello& hello) const;

  // Programs that were refused, for whichever trace is open to count.
  std::atomic<std::uint64_t>& untraced_programs() { return untraced_programs_; }

  // These throw Error.
  sampling::Source& source();
  [[nodiscard]] std::filesystem::path unused_trace_path(pid_t pid);

 private:
  std::filesystem::path folder_;
  std::string source_name_;
  std::string name_;
  std::string host_;
  channel::Clock clock_;
  std::mutex mutex_;
  std::unique_ptr<sampling::Source> source_;
  std::uint64_t traces_ = 0;
  std::atomic<std::uint64_t> untraced_programs_ = 0;
};

}  // namespace tierwise::daemon
