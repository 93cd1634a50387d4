#include "preload/exclusive.h"

#include <catch2/catch.hpp>
#include <csignal>
#include <thread>
#include <vector>

using namespace tierwise::preload;

namespace {

std::atomic<bool> is_held = false;
std::atomic<int> handled = 0;
std::atomic<int> intrusions = 0;

// As the handlers of a fork do.
void take_lock(int /*signal*/) {
  const Exclusive exclusive;
  intrusions += is_held ? 1 : 0;
  ++handled;
}

}  // namespace

TEST_CASE("a signal handler on a thread that waits for the lock has to wait too") {
  const auto before = std::signal(SIGUSR1, take_lock);
  lock();
  is_held = true;
  std::thread waiter([] {
    const Exclusive exclusive;
    while (handled == 0) std::this_thread::yield();
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  pthread_kill(waiter.native_handle(), SIGUSR1);
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  is_held = false;
  unlock();
  waiter.join();
  std::signal(SIGUSR1, before);
  CHECK(intrusions == 0);
}

TEST_CASE("the lock admits one thread at a time, however often that takes it") {
  int count = 0;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < 20000; ++round) {
        const Exclusive outer;
        const int seen = count;
        {
          const Exclusive inner;
        }
        count = seen + 1;
      }
    });
  }
  threads.clear();
  CHECK(count == 80000);
  CHECK_FALSE(lock_is_stuck());
}
