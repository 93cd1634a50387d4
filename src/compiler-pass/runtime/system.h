// What the runtime's slow paths need of the system.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <cstddef>

namespace tierwise::regions {

// Keeps errno, and keeps the thread from being cancelled.
class Unnoticed {
 public:
  Unnoticed() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  Unnoticed(const Unnoticed&) = delete;
  ~Unnoticed() {
    pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }

 private:
  int errno_ = errno;
  int cancel_state_ = 0;
};

// One lock guards all that threads share. Signals wait meanwhile, since a handler that exits, forks
// or jumps away would find it taken for ever.
void lock();
void unlock();

class Exclusive : Unnoticed {
 public:
  Exclusive() { lock(); }
  ~Exclusive() { unlock(); }
};

// Zeroed memory from outside the program's heap, which is never freed; or null. Under the lock.
void* allocate(std::size_t size);

template <class Object>
Object* allocate() {
  return static_cast<Object*>(allocate(sizeof(Object)));
}

[[gnu::cold, gnu::format(printf, 1, 2)]] void warn(const char* format, ...);

}  // namespace tierwise::regions
