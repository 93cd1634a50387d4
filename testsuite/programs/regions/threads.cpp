// Regions that start threads, and threads that enter regions.
#include <pthread.h>
#include <semaphore.h>

#include <thread>

#include "words.h"

static void* work(void* /*unused*/) {
  read_words(1000);
  return nullptr;
}

static void* enter(void* leaves_early) {
  if (leaves_early != nullptr) {
#pragma begin_inst pthread_exit
    read_words(10);
    pthread_exit(nullptr);
#pragma end_inst
  }
#pragma begin_inst in_each
  read_words(10);
#pragma end_inst
  return nullptr;
}

static void* work_later(void* signal) {
  sem_wait(static_cast<sem_t*>(signal));
  return work(nullptr);
}

static void run(void* (*routine)(void*), void* argument) {
  pthread_t thread;
  if (pthread_create(&thread, nullptr, routine, argument) == 0) pthread_join(thread, nullptr);
}

int main(int /*argc*/, char** argv) {
#pragma begin_inst pthreads
  for (int count = 0; count < 3; ++count) run(work, nullptr);
#pragma end_inst
#pragma begin_inst std_thread
  std::thread([] { read_words(1000); }).join();
#pragma end_inst
  sem_t signal;
  sem_init(&signal, 0, 0);
  pthread_t late;
#pragma begin_inst outlived
  pthread_create(&late, nullptr, work_later, &signal);
#pragma end_inst
  sem_post(&signal);
  pthread_join(late, nullptr);
  run(work, nullptr);
  run(enter, static_cast<void*>(argv));
  for (int count = 0; count < 1500; ++count) run(enter, nullptr);
}
