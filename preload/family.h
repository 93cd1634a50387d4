// What a process shares with its forked descendants, so that a fault which all of them meet is
// waited for once and said once. Anyone may die at any moment, so there is no lock.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace tierwise::preload {

struct Family {
  std::array<std::atomic<std::size_t>, 64> lines_said;  // their hashes
  std::atomic<bool> warned_once;
  std::atomic<bool> gave_up_on_daemon;
  std::atomic<std::uint32_t> untraced_forks;  // that no trace counts yet
};

// Before this, or if it fails, each process has its own.
void found_family() noexcept;

Family& family() noexcept;

}  // namespace tierwise::preload
