#include "compiler-pass/runtime/system.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdarg>
#include <cstdio>

#include "base/size.h"
#include "compiler-pass/file_format.h"

namespace tierwise::regions {
namespace {

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
sigset_t holders_signals;
char* next_free = nullptr;
std::size_t room = 0;

}  // namespace

void lock() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  pthread_mutex_lock(&mutex);
  holders_signals = before;
}

void unlock() {
  const sigset_t before = holders_signals;
  pthread_mutex_unlock(&mutex);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void* allocate(std::size_t size) {
  size = round_up(size, record_alignment);
  if (size > room) {
    const std::size_t wanted = std::max<std::size_t>(size, 256 * KiB);
    void* pages = mmap(nullptr, wanted, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return nullptr;
    next_free = static_cast<char*>(pages);
    room = wanted;
  }
  room -= size;
  next_free += size;
  return next_free - size;
}

void warn(const char* format, ...) {
  std::array<char, 1024> message{};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message.data(), message.size(), format, arguments);
  va_end(arguments);
  std::ranges::replace_if(message, [](unsigned char c) { return c != 0 && c < ' '; }, '?');
  dprintf(STDERR_FILENO, "tierwise: %s\n", message.data());
}

}  // namespace tierwise::regions
