#include "preload/place/ledgers.h"

#include <catch2/catch.hpp>
#include <random>

#include "fake_books.h"

using namespace tierwise;
using namespace tierwise::place;
using Catch::Contains;

namespace {

const plan::Tier hbm{.name = "hbm", .nodes = {1}};
const plan::Tier dram{.name = "dram", .nodes = {0}};
const plan::Tier cxl{.name = "cxl", .nodes = {2}};
const std::vector hbm_dram{hbm, dram};
const std::vector dram_cxl{dram, cxl};
const std::vector three_tiers{hbm, dram, cxl};

Books with_parts(std::vector<plan::Part> parts, std::uint64_t quota, std::uint64_t budget) {
  plan::Plan plan = plan_with({quota}, budget);
  plan.sites[0].parts = std::move(parts);
  return Books(plan);
}

// As mremap does: the mapping must be one, and its mark covers whatever it becomes.
void remap(Books& books, Range from, Range to) {
  const auto old = books.ledgers.begin_resize(from.begin * page, true);
  REQUIRE(books.marked(from.begin, from.size()) == from.size());
  books.pages().unmark({from.begin * page, from.end * page});
  books.pages().mark({to.begin * page, to.end * page});
  books.ledgers.end_resize(old.value(), 0, {to.begin * page, to.size() * page});
}

}  // namespace

TEST_CASE("sites of different phases share the budget") {
  Books books(plan_with({100, 100}, 110, 1, 100));
  CHECK(books.place(1, 1000, 100) == 100);
  books.free(1000);
  CHECK(books.place(0, 2000, 100) == 100);
  books.free(2000);
  CHECK(books.place(1, 3000, 500) == 110);
  CHECK(books.marked() == 110);
}

TEST_CASE("where phases overlap after all, the more deserving site has its quota") {
  Books books(plan_with({100, 100}, 110, 1, 100));
  CHECK(books.place(1, 1000, 100) == 100);
  CHECK(books.place(0, 2000, 100) == 100);
  CHECK(books.marked(1000, 100) == 10);
  CHECK(books.place(1, 3000, 100) == 0);
}

TEST_CASE("within its quota a site takes back what a more deserving one has borrowed") {
  Books books(plan_with({50, 50, 50}, 110, 1, 100));
  CHECK(books.place(0, 1000, 500) == 60);
  CHECK(books.place(1, 2000, 30) == 30);
  CHECK(books.place(2, 3000, 50) == 30);
  CHECK(books.marked(1000, 500) == 50);
}

TEST_CASE("a budget below the planned peak binds, for each of the processes") {
  Books books(plan_with({100, 100}, 240, 4, 400));
  CHECK(books.place(1, 1000, 100) == 60);
  CHECK(books.place(0, 2000, 100) == 60);
  CHECK(books.marked() == 60);
}

TEST_CASE("only the parts of a block are placed, the most deserving first, at any size") {
  Books books = with_parts({{0.5, 0.625}, {0, 0.125}}, 200, 500);
  CHECK(books.place(0, 1000, 800) == 200);
  CHECK(books.marked(1000, 100) + books.marked(1400, 100) == 200);
  books.free(1000);
  CHECK_FALSE(books.filter.may_hold(1000 * page));
  CHECK(books.place(0, 10000, 3200) == 500);
  CHECK(books.marked(11600, 400) == 400);
  CHECK(books.marked(10000, 100) == 100);
}

TEST_CASE("a site's last part is the first to be pushed out") {
  plan::Plan plan = plan_with({100, 0}, 300);
  plan.sites[1].parts = {{0.75, 1}, {0, 0.25}};
  Books books(plan);
  CHECK(books.place(1, 1000, 400) == 200);
  CHECK(books.place(0, 2000, 200) == 200);
  CHECK(books.marked(1300, 100) == 100);
  CHECK(books.marked(1000, 300) == 0);
}

TEST_CASE("parts follow their block through realloc") {
  Books books = with_parts({{0.5, 0.75}}, 1000, 1000);
  books.place(0, 1000, 400);
  remap(books, {1000, 1400}, {1000, 1440});
  CHECK(books.marked(1220, 110) == 110);
  CHECK(books.marked() == 110);
  remap(books, {1000, 1440}, {5000, 5800});
  CHECK(books.marked(5400, 200) == 200);
  CHECK(books.marked() == 200);
}

TEST_CASE("what another thread maps where realloc took a block away keeps its mark") {
  Books books({100}, 100);
  books.place(0, 1000, 400);
  const auto old = books.ledgers.begin_resize(1000 * page, true);
  const std::uint64_t start = GENERATE(1000, 5000);
  books.pages().marked = {};
  books.pages().mark({start * page, (start + 50) * page});
  books.pages().mark({1050 * page, 1400 * page});
  books.ledgers.end_resize(old.value(), 0, {start * page, 50 * page});
  CHECK(books.place(0, 9000, 50) == 50);
  CHECK(books.marked(1050, 350) == 350);
}

TEST_CASE("a block that returns to its address moves no page of its parts again") {
  Books books = with_parts({{0, 0.25}, {0.5, 0.75}}, 200, 200);
  for (int round = 0; round < 10; ++round) {
    CHECK(books.place(0, 1000, 400) == 200);
    books.free(1000);
  }
  CHECK(books.pages().moved == 200 * page);
}

TEST_CASE("parts stay within the cap on ranges") {
  Books books = with_parts({{0, 0.25}, {0.5, 0.75}}, 1000000, 1000000);
  for (std::uint64_t block = 1; block <= max_ranges; ++block) books.place(0, 100 * block, 64);
  CHECK(books.pages().marked.count() == max_ranges);
}

TEST_CASE("where the default memory has no budget, only promoted sites are followed") {
  plan::Plan plan = plan_with({10}, 10);
  plan.sites.push_back({.tier = "slow"});
  plan.sites.push_back({.tier = "dram"});
  for (const auto& tiers : {hbm_dram, three_tiers}) {
    const Books books(plan, tiers);
    CHECK(books.routing.destinations.size() == 1);
    CHECK(books.routing.routes.size() == 1);
  }
}

TEST_CASE("cold and unseen blocks leave the default memory as far as its budget demands") {
  plan::Plan plan = plan_with({60}, 100);
  plan.sites.push_back({.tier = "slow"});
  Books books(plan, dram_cxl);
  CHECK(books.ledgers.place(1, {1000 * page, 100 * page}).demoted == 60 * page);
  CHECK(books.in("cxl", 1040, 60) == 60);
  books.place(books.routing.unseen, 2000, 10);
  CHECK(books.in("cxl", 2000, 10) == 10);

  CHECK(books.place(0, 3000, 120) == 100);
  CHECK(books.in("cxl", 1000, 100) == 100);
  CHECK(books.in("cxl", 3000, 120) == 20);
  books.free(1000);
  CHECK_FALSE(books.filter.may_hold(1000 * page));
}

TEST_CASE("a hot block gets demoted pages back, but not for ever in turn with a cold one") {
  plan::Plan plan = plan_with({4000}, 4000);
  Books books(plan, dram_cxl);
  for (int round = 0; round < 100; ++round) {
    books.place(books.routing.unseen, 1000, 4000);
    books.free(1000);
    books.place(0, 1000, 4000);
    REQUIRE(books.in("cxl") == 0);
    books.free(1000);
  }
  CHECK(books.pages().moved <= 2 * ((4000 * page) + (64 * MiB)));
}

TEST_CASE("each site and each rest goes to the tier that it names, and a full tier spills") {
  const plan::Plan plan{
      .budgets = {{"hbm", 100 * page}, {"dram", 300 * page}},
      .sites = {{.tier = "hbm", .quota = 100 * page, .parts = {{0, 0.5}}, .rest = "dram"},
                {.tier = "dram", .quota = 100 * page, .parts = {{0.5, 1}}, .rest = "cxl"},
                {.tier = "cxl"}}};
  Books books(plan, three_tiers);
  CHECK(books.place(2, 1000, 50) == 50);
  books.place(1, 2000, 200);
  books.place(0, 3000, 200);
  CHECK(books.in("hbm", 3000, 100) == 100);
  CHECK(books.in("cxl", 1000, 50) + books.in("cxl", 2000, 100) == 150);
  CHECK(books.in("cxl") == 150);
  CHECK(books.place(0, 4000, 200) == 0);
  CHECK(books.in("cxl", 4000, 200) == 100);
}

TEST_CASE("without a tier called dram, the default memory is the one with the process's node") {
  const std::vector<plan::Tier> tiers{{.name = "near", .nodes = {0}}, cxl};
  CHECK(Books(plan_with({1}, 1), tiers).routing.destinations[0].direction == Direction::stays);
}

TEST_CASE("a tier that the machine lacks, or that needs a budget, is named with its line") {
  plan::Plan plan{.sites = {{.tier = "hbm"}}};
  CHECK_THROWS_WITH(Books(plan, dram_cxl), Contains("my.plan:15: the plan uses the tier 'hbm'"));
  CHECK_THROWS_WITH(Books(plan, hbm_dram), Contains("my.plan:15: the tier 'hbm' has no budget"));
}

TEST_CASE("in any history of any plan no tier exceeds its budget, and no share leaks") {
  std::mt19937 random(GENERATE(range(1, 41)));
  const std::uint32_t processes = 1 + (random() % 3);
  const std::vector<plan::Tier> tiers{hbm, dram, cxl, {.name = "pmem", .nodes = {3}}};
  const std::array names{"hbm", "dram", "cxl", "pmem", "slow"};
  plan::Plan plan;
  for (const char* name : std::span(names).first(3)) {
    plan.budgets.push_back({name, (20 + (random() % 300)) * page, random() % 300 * page});
  }
  for (int count = 0; count < 8; ++count) {
    plan::Site& site = plan.sites.emplace_back(plan::Site{.tier = names[random() % names.size()],
                                                          .quota = random() % (90 * page),
                                                          .processes = processes});
    if (random() % 2 == 0) site.parts = {{0.6, 0.9}, {0, 0.2}, {0.2, 0.21}};
    site.rest = names[random() % names.size()];
  }
  Books books(plan, tiers);
  const std::size_t sites = books.routing.routes.size();
  const auto available = [&] {
    std::vector<std::uint64_t> all;
    for (TierIndex tier = 0; tier < 3; ++tier) {
      for (SiteIndex site = 0; site < sites; ++site) {
        all.push_back(books.ledgers.of(tier).shares().available(site));
      }
    }
    return all;
  };
  const std::vector<std::uint64_t> at_start = available();

  // Blocks lie in slots that touch, and so share pages.
  std::vector<std::uintptr_t> edges{page + 16};
  while (edges.size() < 30) edges.push_back(edges.back() + (2 * page) + (random() % (60 * page)));
  std::map<std::uintptr_t, Range> live;
  for (int step = 0; step < 500; ++step) {
    const std::size_t slot = random() % (edges.size() - 1);
    const Block block{edges[slot], edges[slot + 1] - edges[slot] - (random() % 2 * page)};
    const auto site = static_cast<SiteIndex>(random() % sites);
    if (!live.contains(block.address)) {
      books.ledgers.place(site, block);
      live[block.address] = block.bytes();
    } else if (random() % 3 != 0) {
      books.ledgers.release(block.address);
      live.erase(block.address);
    } else if (const auto old = books.ledgers.begin_resize(block.address, false)) {
      books.ledgers.end_resize(*old, site, block);
      live[block.address] = block.bytes();
    }
    REQUIRE(books.in("hbm") * page * processes <= plan.budgets[0].bytes);
    REQUIRE(books.in("cxl") * page * processes <= plan.budgets[2].bytes);
    // Whatever has no mark is in the default memory. A block's edges may be its neighbours'.
    std::uint64_t unmarked = 0;
    for (const auto& [address, bytes] : live) {
      const Range inner{round_up(bytes.begin, page), round_down(bytes.end, page)};
      unmarked += inner.size();
      for (const auto& [name, tier] : books.kernel) unmarked -= tier->marked.bytes_in(inner);
    }
    REQUIRE(unmarked * processes <= plan.budgets[1].bytes);
  }
  for (const auto& [address, bytes] : live) {
    books.ledgers.release(address);
    CHECK_FALSE(books.filter.may_hold(address));
  }
  CHECK(available() == at_start);
}

TEST_CASE("an ended thread's stack gives back all that is left of it, and nothing of others") {
  Books books({100, 100}, 200);
  books.place(0, 1000, 100);
  books.ledgers.forget_range({1000 * page, 1040 * page});
  books.ledgers.place(1, {1000 * page, 40 * page, true});
  books.ledgers.release_in({1000 * page, 1100 * page}, 0);
  CHECK(books.ledgers.of(0).shares().unused_quota(0) == 100 * page);
  CHECK(books.ledgers.of(0).shares().unused_quota(1) == 60 * page);
}
