// The functions that the program would have called without us.
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <cstddef>

namespace tierwise::preload {

// Without noexcept, a call from a hook could not be a tail call.
struct Next {
  // Before 2.34, glibc's dlsym calls these three while we look them up, and copes with failure.
  void* (*malloc)(std::size_t) noexcept = [](std::size_t) noexcept -> void* { return nullptr; };
  void* (*calloc)(std::size_t, std::size_t) noexcept =
      [](std::size_t, std::size_t) noexcept -> void* { return nullptr; };
  void (*free)(void*) noexcept = [](void*) noexcept {};

  void* (*realloc)(void*, std::size_t) noexcept = nullptr;
  int (*posix_memalign)(void**, std::size_t, std::size_t) noexcept = nullptr;
  void* (*aligned_alloc)(std::size_t, std::size_t) noexcept = nullptr;
  void* (*memalign)(std::size_t, std::size_t) noexcept = nullptr;
  void* (*valloc)(std::size_t) noexcept = nullptr;
  void* (*pvalloc)(std::size_t) noexcept = nullptr;
  std::size_t (*malloc_usable_size)(void*) noexcept = nullptr;
  void* (*mmap)(void*, std::size_t, int, int, int, off_t) noexcept = nullptr;
  int (*munmap)(void*, std::size_t) noexcept = nullptr;
  void* (*mremap)(void*, std::size_t, std::size_t, int, ...) noexcept = nullptr;
  int (*madvise)(void*, std::size_t, int) noexcept = nullptr;
  void (*exit_at_once)(int) noexcept = nullptr;
  int (*mprotect)(void*, std::size_t, int) noexcept = nullptr;
  int (*clone)(int (*)(void*), void*, int, void*, ...) noexcept = nullptr;
  long (*syscall)(long, ...) noexcept = nullptr;
  pid_t (*fork_without_handlers)() noexcept = nullptr;
  void* (*dlopen)(const char*, int) noexcept = nullptr;
  int (*pthread_create)(pthread_t*, const pthread_attr_t*, void* (*)(void*),
                        void*) noexcept = nullptr;
  int (*register_atfork)(void (*)(), void (*)(), void (*)(), void*) noexcept = nullptr;
};

inline constinit Next next;

void find_next() noexcept;

}  // namespace tierwise::preload
