#include "preload/place/ledger.h"

#include <catch2/catch.hpp>
#include <random>

#include "fake_books.h"

using namespace tierwise;
using namespace tierwise::place;

TEST_CASE("an early lukewarm site cannot starve a later hot one") {
  Books books({50, 20}, 100);
  CHECK(books.place(1, 1000, 500) == 50);
  CHECK(books.place(0, 2000, 50) == 50);
  CHECK(books.marked(1000, 500) == 50);

  // The hot site takes the slack back, but not the other's quota.
  CHECK(books.place(0, 3000, 500) == 30);
  CHECK(books.marked(1000, 500) == 20);
  CHECK(books.place(1, 4000, 10) == 0);
  CHECK(books.marked() == 100);
}

TEST_CASE("processes share the slack, and a lowered budget costs the last sites their quota") {
  CHECK(Books({10}, 100, 4).place(0, 1000, 500) == 25);
  Books books({50, 50}, 60);
  CHECK(books.place(1, 1000, 50) == 10);
  CHECK(books.place(0, 2000, 50) == 50);
}

TEST_CASE("freed pages stay until a planned block needs their room") {
  Books books({100}, 100);
  for (int round = 0; round < 5; ++round) {
    CHECK(books.place(0, 1000, 60) == 60);
    books.free(1000);
  }
  CHECK(books.pages().moved == 60 * page);
  CHECK(books.place(0, 2000, 50) == 50);
  CHECK(books.marked(1000, 60) == 50);
}

TEST_CASE("a block that alternates between two addresses is not followed for ever") {
  Books books({100}, 100);
  for (std::uint64_t round = 0; round < 100; ++round) {
    books.place(0, 1000 + (round % 2 * 1000), 100);
    books.free(1000 + (round % 2 * 1000));
  }
  CHECK(books.pages().moved <= 500 * page);
  CHECK(books.place(0, 5000, 100) == 100);
}

TEST_CASE("a block that was freed behind our back gives up its share") {
  Books books({100}, 100);
  books.place(0, 1000, 100);
  CHECK(books.place(0, 1050, 100) == 100);
  CHECK_FALSE(books.filter.may_hold(1000 * page));
}

TEST_CASE("a mark that mremap spreads is cut back to the budget") {
  Books books({100}, 100);
  books.place(0, 1000, 80);
  const auto old = books.ledgers.begin_resize(1000 * page, true);
  books.pages().marked = {};
  books.pages().mark({5000 * page, 5400 * page});
  const bool stays_hot = GENERATE(true, false);
  books.ledgers.end_resize(old.value(), stays_hot ? std::optional(0U) : std::nullopt,
                           {5000 * page, 400 * page});
  CHECK(books.marked() == (stays_hot ? 100 : 0));
}

TEST_CASE("scattered blocks cannot use up the process's mappings") {
  Books books({100000}, 100000);
  for (std::uint64_t block = 0; block < max_ranges + 10; ++block) books.place(0, 10 + 2 * block, 1);
  CHECK(books.pages().marked.count() == max_ranges);
  books.free(10);
  CHECK(books.place(0, 90000, 1) == 1);
  CHECK(books.pages().marked.count() == max_ranges);
}

TEST_CASE("in any history the budget holds, the best site keeps its pages, and no share leaks") {
  std::mt19937 random(GENERATE(1, 2, 3));
  Books books({30, 20, 10}, 100);
  // Blocks fill slots that touch, and so share pages.
  std::vector<std::uintptr_t> edges{page + 16};
  while (edges.size() < 40) edges.push_back(edges.back() + page + (random() % (12 * page)));
  std::map<std::size_t, Range> kept;  // by slot; empty for lesser sites
  for (int step = 0; step < 3000; ++step) {
    const std::size_t slot = random() % (edges.size() - 1);
    const std::uintptr_t address = edges[slot];
    if (kept.erase(slot) != 0) {
      books.ledgers.release(address);
    } else {
      const auto site = static_cast<SiteIndex>(random() % 3);
      const std::uint64_t placed =
          books.ledgers.place(site, {address, edges[slot + 1] - address}).placed;
      REQUIRE((placed == 0 || books.filter.may_hold(address)));
      kept[slot] = {address, address + (site == 0 ? placed : 0)};
    }
    REQUIRE(books.marked() <= 100);
    REQUIRE(std::ranges::all_of(kept, [&](const auto& entry) {
      return books.pages().marked.bytes_in(entry.second) == entry.second.size();
    }));
  }
  for (const auto& [slot, range] : kept) books.ledgers.release(edges[slot]);
  CHECK(books.place(2, 10000, 100) == 50);
  CHECK(books.place(1, 20000, 20) == 20);
  CHECK(books.place(0, 30000, 30) == 30);
}

TEST_CASE("a mapping is placed whole or not at all, and leaves whole") {
  Books books({10, 10}, 100);
  CHECK(books.ledgers.place(1, {1000 * page, 91 * page, true}).placed == 0);
  CHECK(books.marked() == 0);
  CHECK(books.ledgers.place(1, {1000 * page, 90 * page, true}).placed == 90 * page);
  CHECK(books.place(0, 2000, 11) == 11);
  CHECK(books.marked(1000, 90) == 0);
}

TEST_CASE("what replaces a part of a mapping does not get its mark") {
  Books books({100}, 100);
  books.ledgers.place(0, {1000 * page, 100 * page, true});
  const Range middle{1040 * page, 1060 * page};
  books.pages().unmark(middle);
  books.ledgers.forget_range(middle);
  CHECK(books.marked() == 80);
  CHECK(books.ledgers.of(0).shares().available(0) == 20 * page);
}

TEST_CASE("in any history of mappings the books agree with the kernel, and no share leaks") {
  std::mt19937 random(GENERATE(1, 2, 3));
  Books books({30, 20, 10}, 100);
  Intervals mapped;
  const auto unmap = [&](Range range) {
    books.pages().unmark(range);
    mapped.remove(range);
    books.ledgers.forget_range(range);
  };
  const auto any_range = [&] {
    const std::uintptr_t begin = (1 + (random() % 300)) * page;
    return Range{begin, begin + ((1 + (random() % 40)) * page)};
  };
  for (int step = 0; step < 3000; ++step) {
    const Range range = any_range();
    const Range to = any_range();
    if (step % 3 == 0) {
      unmap(range);
    } else if (mapped.bytes_in(range) < range.size() || mapped.bytes_in(to) != 0) {
      unmap(range);
      mapped.add(range);
      const auto site = static_cast<SiteIndex>(random() % 3);
      const std::uint64_t placed =
          books.ledgers.place(site, {range.begin, range.size(), true}).placed;
      REQUIRE(books.pages().marked.bytes_in(range) == placed);
    } else {
      const auto old = books.ledgers.begin_remap(range);
      // The kernel moves only one mapping, and its mark with it.
      const std::uint64_t marked = books.pages().marked.bytes_in(range);
      REQUIRE(marked == (old ? range.size() : 0));
      unmap(range);
      mapped.add(to);
      if (!old) continue;
      books.pages().mark(to);
      const std::uint64_t placed =
          books.ledgers.end_resize(*old, old->site, {to.begin, to.size(), true}).placed;
      REQUIRE(books.pages().marked.bytes_in(to) == placed);
      REQUIRE(placed % to.size() == 0);
    }
    REQUIRE(books.marked() <= 100);
  }
  unmap({page, 400 * page});
  CHECK(books.place(2, 10000, 100) == 50);
  CHECK(books.place(1, 20000, 20) == 20);
  CHECK(books.place(0, 30000, 30) == 30);
}

TEST_CASE("on a larger input a better site's quota grows, and a lesser one's does not") {
  constexpr std::uint64_t page = 4096;
  const std::vector<place::Quota> quotas{{2 * page, 1, 2 * page}, {8 * page, 1, 8 * page}};
  place::Shares shares(quotas, 10 * page, 0, page);
  shares.note_request(0, 8 * page);
  CHECK(shares.unused_quota(0) == 8 * page);
  CHECK(shares.unused_quota(1) == 8 * page);
  shares.note_request(0, 80 * page);
  CHECK(shares.unused_quota(0) == 10 * page);
}
