#include "base/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

#include "base/printable.h"

namespace tierwise {

constexpr Nanoseconds log_interval = 5 * second;

void Progress::show(const std::string& doing) {
  const std::string line = program_ + ": " + printable(doing);
  if (winsize window{}; ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 1) {
    std::fprintf(stderr, "\r\033[K%.*s", window.ws_col - 1, line.c_str());
    is_on_screen_ = true;
  } else if (now() >= next_logged_) {
    std::fprintf(stderr, "%s\n", line.c_str());
    next_logged_ = now() + log_interval;
  }
}

void Progress::clear() {
  if (is_on_screen_) std::fputs("\r\033[K", stderr);
  is_on_screen_ = false;
}

}  // namespace tierwise
