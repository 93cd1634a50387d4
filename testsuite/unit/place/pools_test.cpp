#include "preload/place/pools.h"

#include <catch2/catch.hpp>
#include <random>

#include "fake_books.h"

using namespace tierwise;
using namespace tierwise::place;

TEST_CASE("a size class fits its request closely, and keeps its alignment") {
  for (std::size_t size = 1; size <= smallest_block; ++size) {
    const std::size_t room = class_sizes[class_of(size)];
    REQUIRE((room >= size && room - size < std::max(granule, size / 8 + 1)));
    REQUIRE(room % (size & -size) == 0);
  }
}

TEST_CASE("in any history packed blocks are apart and in the tier, and all is given back") {
  std::mt19937 random(GENERATE(1, 2, 3));
  const std::uint64_t quota = 3 * MiB / page;
  Books books({quota, quota}, 2 * quota);
  Pools pools(books.ledgers, /*huge_pages=*/false);
  std::vector<FreeBlock*> lent;
  Intervals used;
  const auto bytes_of = [](const FreeBlock* block) {
    const auto address = reinterpret_cast<std::uintptr_t>(block);
    return Range{address, address + Span::of(block).block_size()};
  };
  const auto take_back_any = [&] {
    std::swap(lent[random() % lent.size()], lent.back());
    used.remove(bytes_of(lent.back()));
    Pools::take_back(lent.back());
    lent.pop_back();
  };

  int refusals = 0;
  for (int step = 0; step < 2500; ++step) {
    const auto site = static_cast<SiteIndex>(random() % 2);
    FreeBlock* block = pools.lend(site, class_count - 1 - (random() % 20), 1 + (random() % 8));
    refusals += block == nullptr ? 1 : 0;
    for (; block != nullptr; block = block->next) {
      const Range bytes = bytes_of(block);
      REQUIRE((our_chunks.holds(bytes.begin) && Span::of(block).site == site));
      REQUIRE((used.bytes_in(bytes) == 0 && bytes.begin % (bytes.size() & -bytes.size()) == 0));
      REQUIRE(books.pages().marked.bytes_in(bytes) == bytes.size());
      used.add(bytes);
      lent.push_back(block);
    }
    if (!lent.empty()) take_back_any();
  }
  CHECK(refusals > 0);
  while (!lent.empty()) take_back_any();
  CHECK(books.ledgers.of(0).shares().available(0) == quota * page);
  CHECK(books.ledgers.of(0).shares().available(1) == quota * page);
}
