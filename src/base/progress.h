// Tells on stderr what long work is doing: in one line that a terminal overwrites, or else in a
// line every few seconds.
#pragma once

#include <string>

#include "base/clock.h"

namespace tierwise {

class Progress {
 public:
  explicit Progress(std::string program) : program_(std::move(program)) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void show(const std::string& doing);
  // Call before printing anything else.
  void clear();

 private:
  std::string program_;
  Nanoseconds next_logged_ = 0;
  bool is_on_screen_ = false;
};

}  // namespace tierwise
