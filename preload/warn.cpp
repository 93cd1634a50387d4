#include "preload/warn.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <string_view>

#include "preload/blocked_signals.h"
#include "preload/exclusive.h"
#include "preload/family.h"

namespace tierwise::preload {
namespace {

constinit struct stat first_stderr{};

bool stderr_is_unchanged() {
  struct stat current{};
  return fstat(STDERR_FILENO, &current) == 0 && current.st_dev == first_stderr.st_dev &&
         current.st_ino == first_stderr.st_ino;
}

void write_without_signals(std::string_view line) {
  const BlockedSignals blocked;
  sigset_t pending;
  sigpending(&pending);
  if (syscall(SYS_write, STDERR_FILENO, line.data(), line.size()) >= 0) return;
  const int raised = errno == EPIPE ? SIGPIPE : SIGXFSZ;
  if ((errno != EPIPE && errno != EFBIG) || sigismember(&pending, raised) != 0) return;
  sigemptyset(&pending);
  sigaddset(&pending, raised);
  const timespec at_once{};
  syscall(SYS_rt_sigtimedwait, &pending, nullptr, &at_once, _NSIG / 8);
}

bool is_news(std::string_view line) {
  std::size_t hash = 0;
  for (const char letter : line) hash = (hash * 131) + static_cast<unsigned char>(letter);
  return family().lines_said[hash % family().lines_said.size()].exchange(hash) != hash;
}

[[gnu::format(printf, 2, 0)]] void say(bool only_if_first, const char* format,
                                       std::va_list arguments) {
  const Exclusive exclusive;
  if (!stderr_is_unchanged() || (only_if_first && family().warned_once.exchange(true))) return;
  // Static, as the thread's stack may be tiny.
  static std::array<char, 4096> line;
  char* const message = std::ranges::copy(std::string_view("tierwise: "), line.begin()).out;
  std::vsnprintf(message, static_cast<std::size_t>(line.end() - message), format, arguments);
  char* end = message;
  for (; *end != '\0'; ++end) {
    if (static_cast<unsigned char>(*end) < ' ') *end = '?';
  }
  *end++ = '\n';
  if (is_news({line.data(), end})) write_without_signals({line.data(), end});
}

}  // namespace

void remember_stderr() noexcept { fstat(STDERR_FILENO, &first_stderr); }

void warn(const char* format, ...) noexcept {
  std::va_list arguments;
  va_start(arguments, format);
  say(false, format, arguments);
  va_end(arguments);
}

void warn_once(const char* format, ...) noexcept {
  std::va_list arguments;
  va_start(arguments, format);
  say(true, format, arguments);
  va_end(arguments);
}

}  // namespace tierwise::preload
