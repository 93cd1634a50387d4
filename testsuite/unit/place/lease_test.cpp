#include "preload/place/lease.h"

#include <sys/wait.h>

#include <catch2/catch.hpp>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include "../scratch.h"
#include "fake_books.h"

using namespace tierwise;
using namespace tierwise::place;
namespace fs = std::filesystem;

namespace {

std::atomic<int> complaints = 0;
void complain(const char* /*path*/) { ++complaints; }

// Sizes are in pages.
struct Host {
  Host() { complaints = 0; }

  [[nodiscard]] std::unique_ptr<Lease> lease(std::uint32_t expected = 1,
                                             std::uint64_t name = 1) const {
    return std::make_unique<Lease>(book, Lease::Terms{name, 100 * page, 100 * page, 1, expected},
                                   complain);
  }
  [[nodiscard]] std::unique_ptr<Books> start(const plan::Plan& plan,
                                             std::uint32_t processes = 1) const {
    auto books = std::make_unique<Books>(plan, one_tier, processes);
    books->ledgers.join_host(book, 1, books->routing, complain);
    return books;
  }

  testing::Scratch scratch;
  std::string book = scratch / "book";
};

std::uint64_t take(Lease& lease, std::uint64_t pages) {
  lease.raise_to(pages * page);
  return lease.bytes() / page;
}

void wait_until_stopped(pid_t child) {
  int status = 0;
  REQUIRE(waitpid(child, &status, WUNTRACED) == child);
  REQUIRE(WIFSTOPPED(status));
}

}  // namespace

TEST_CASE_METHOD(Host, "more processes than were traced get equal shares, whoever asks first") {
  std::vector<std::unique_ptr<Books>> ranks(4);
  for (auto& rank : ranks) rank = start(plan_with({100}, 100));
  for (auto& rank : ranks) CHECK(rank->place(0, 1000, 100) == 25);
}

TEST_CASE_METHOD(Host, "a rank leaves their shares to those that the launcher has yet to start") {
  const plan::Plan plan = plan_with({10, 40}, 100, 2, 100);
  std::vector<std::unique_ptr<Books>> ranks;
  for (int count = 0; count < 5; ++count) {
    Books& rank = *ranks.emplace_back(start(plan, 5));
    CHECK(rank.place(1, 2000, 40) == 10);
    CHECK(rank.place(0, 1000, 10) == 10);
  }
}

TEST_CASE_METHOD(Host, "ranks with sites of their own keep their quotas, within the budget") {
  plan::Plan plan = plan_with({70, 30, 30}, 100, 1, 100);
  plan.processes = 3;
  const std::array ranks{start(plan, 3), start(plan, 3), start(plan, 3)};
  CHECK(ranks[0]->place(0, 1000, 70) == 70);
  CHECK(ranks[1]->place(1, 1000, 30) == 30);
  CHECK(ranks[2]->place(2, 1000, 30) == 0);

  ranks[1]->free(1000);
  ranks[1]->place(1, 1000, 1);
  CHECK(ranks[2]->place(2, 2000, 30) == 29);
}

TEST_CASE_METHOD(Host, "an early process gives way to an unexpected one, its worst site first") {
  const plan::Plan plan = plan_with({40, 60}, 100);
  const auto early = start(plan);
  CHECK(early->place(0, 1000, 39) + early->place(1, 2000, 60) == 99);
  const auto late = start(plan);
  CHECK(late->place(0, 1000, 40) == 1);
  CHECK(early->place(0, 3000, 1) == 1);
  CHECK(early->marked(2000, 60) == 10);
  CHECK(early->marked() == 50);
  CHECK(late->place(0, 2000, 39) == 39);
}

TEST_CASE_METHOD(Host, "another plan has a budget of its own") {
  const auto one = lease();
  CHECK(take(*one, 100) == 100);
  CHECK(take(*lease(1, 2), 100) == 100);
}

TEST_CASE_METHOD(Host,
                 "a stopped process keeps its lease, and one that is killed or execs does not") {
  const bool execs = GENERATE(false, true);
  const pid_t child = fork();
  if (child == 0) {
    const auto own = lease(9);
    take(*own, 70);
    raise(SIGSTOP);
    execl("/bin/sh", "sh", "-c", "kill -STOP $$", nullptr);
    _exit(1);
  }
  wait_until_stopped(child);
  CHECK(take(*lease(9), 100) == 30);
  if (execs) {
    kill(child, SIGCONT);
    wait_until_stopped(child);
    CHECK(take(*lease(9), 100) == 100);
  }
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  CHECK(take(*lease(9), 100) == 100);
}

TEST_CASE_METHOD(Host, "a child keeps of its inheritance what its parent cannot want") {
  const std::uint32_t processes = GENERATE(1, 2);
  plan::Plan plan = plan_with({50}, 50 * processes, processes);
  plan.processes = 2;
  const auto parent = start(plan);
  CHECK(parent->place(0, 1000, 40) == 40);
  const pid_t child = fork();
  if (child == 0) {
    parent->ledgers.restart_in_child();
    _exit(static_cast<int>(parent->pages().moved == 40 * page ? parent->marked() : 99));
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WEXITSTATUS(status) == (processes == 2 ? 40 : 0));
  CHECK(parent->place(0, 2000, 10) == 10);
}

TEST_CASE_METHOD(Host, "leases that race never add up to more than the budget") {
  std::atomic<std::uint64_t> total = 0;
  std::atomic<int> excesses = 0;
  std::atomic<std::uint64_t> granted = 0;
  std::vector<std::jthread> racers;
  racers.reserve(4);
  for (unsigned seed = 0; seed < 4; ++seed) {
    racers.emplace_back([&, seed] {
      std::mt19937 random(seed);
      for (int life = 0; life < 50; ++life) {
        const auto own = lease(9);
        for (int step = 0; step < 200; ++step) {
          const std::uint64_t pages = take(*own, random() % 80);
          if ((total += pages) > 100) ++excesses;
          granted += pages;
          total -= pages;
          own->settle(0);
        }
      }
    });
  }
  racers.clear();
  CHECK(excesses == 0);
  CHECK(granted > 0);
  CHECK(complaints == 0);
}

TEST_CASE_METHOD(Host, "the book never grows, and its entries are used again") {
  for (int life = 0; life < 5000; ++life) REQUIRE(take(*lease(), 100) == 100);
  CHECK(complaints == 0);
  CHECK(fs::file_size(book) == 128 * KiB);
}

TEST_CASE_METHOD(Host, "a book that others could write to is left alone, with one complaint") {
  const std::string other = scratch / "other";
  std::ofstream(other) << "text";
  fs::permissions(other, fs::perms::owner_read | fs::perms::owner_write);
  SECTION("a link") { fs::create_symlink(other, book); }
  SECTION("a hard link") { fs::create_hard_link(other, book); }
  SECTION("a pipe") { mkfifo(book.c_str(), S_IRWXU); }
  SECTION("open to all") {
    fs::copy_file(other, book);
    fs::permissions(book, fs::perms::all);
  }
  const auto own = lease();
  CHECK(take(*own, 50) == 50);
  CHECK(take(*own, 200) == 100);
  CHECK(complaints == 1);
  CHECK(fs::file_size(other) == 4);
}
