#include <catch2/catch.hpp>
#include <filesystem>
#include <iostream>

#include "advisor/peers/locations.h"
#include "advisor/peers/tiers.h"
#include "base/size.h"
#include "plan/toml_file.h"

using namespace tierwise;
using namespace tierwise::advisor;
using Catch::Contains;
using plan::Tier;

namespace {

std::vector<Tier> tiers_in(const std::string& text) { return parse_any_tiers(text, "file").tiers; }

Locations locations_in(const std::string& text) {
  return parse_locations(text, "file", std::vector<std::string>{"posix", "debug"});
}

const char* const hbw = "# Memory configuration for allocator memkind/hbwmalloc\n";

}  // namespace

TEST_CASE("hmem_advisor's configuration gives tiers with costs") {
  const std::vector<Tier> expected{
      {.name = "dram", .capacity = 8 * GiB, .load_cost = 1, .store_cost = 1},
      {.name = "far", .capacity = 512 * GiB, .load_cost = 4, .store_cost = 9.5}};
  CHECK(tiers_in("NEAR,1,1,8G,posix\nFAR,4,9.5,512G,memkind/pmem\n") == expected);
  CHECK(tiers_in("\xef\xbb\xbf# ours\r\n\"Near\", 1, 1, 8 GiB, POSIX\r\n,,,,\r\n\r\n"
                 "far,4,9.5,0.5t,memkind/pmem,") == expected);
}

TEST_CASE("FlexMalloc's definitions give tiers, fastest first, with posix among them") {
  const TiersFile file =
      parse_any_tiers("# Memory configuration for allocator memkind/pmem\r\n@ /mnt/a @ /mnt/b\r\n" +
                          std::string(hbw) + "\r\nsize 682.5 Mbytes",
                      "file");
  CHECK(file.tiers == std::vector<Tier>{{.name = "hbm", .capacity = 682 * MiB + 512 * KiB},
                                        {.name = "dram"},
                                        {.name = "pmem"}});
  CHECK(file.allocators == std::vector<std::string>{"memkind/hbwmalloc", "posix", "memkind/pmem"});
}

TEST_CASE("our own tiers file is told from the others") {
  CHECK(tiers_in("# a, b\n[[tier]]\nname = 'hbm'\nnodes = [1, 2]") ==
        std::vector<Tier>{{"hbm", {1, 2}}});
}

TEST_CASE("a fault in a peer's configuration is named with its file, line and cause") {
  CHECK_THROWS_WITH(tiers_in("a,1,1,8G,posix\nb,1,8G,posix"), Contains("file:2: the line has 4"));
  CHECK_THROWS_WITH(tiers_in("\na,1,1,-8G,posix"), Contains("file:2: the size '-8G' is negative"));
  CHECK_THROWS_WITH(tiers_in("a,x,1,8G,posix"), Contains("file:1: the cost 'x' is not a number"));
  CHECK_THROWS_WITH(tiers_in("a,1,1,8G,posix\nA,1,1,8G,posix"), Contains("file:2: two tiers"));
  CHECK_THROWS_WITH(tiers_in(",,,,"), Contains("0 tiers"));
  const std::string heading = hbw;
  CHECK_THROWS_WITH(tiers_in(heading + "Size 256"), Contains("file:2: the size '256' has no unit"));
  CHECK_THROWS_WITH(tiers_in(heading + "Sise 1M"), Contains("file:2: unknown setting"));
  CHECK_THROWS_WITH(tiers_in(heading + heading), Contains("file:2: memkind/hbwmalloc is config"));
  CHECK_THROWS_WITH(tiers_in("# Memory configuration for allocator gpu"),
                    Contains("file:1: unknown allocator 'gpu'"));
}

TEST_CASE("locations read as people type them") {
  const std::vector<LocationRule> rules =
      locations_in(
          "\xef\xbb\xbf# a: b!\r\n\r\n/src/Grid.c:252>main.c : 40 > Unresolved:0@POSIX \r\n"
          "# Static table @ posix")
          .rules;
  REQUIRE(rules.size() == 2);
  CHECK(rules[0].frames == std::vector<LocationFrame>{{"grid.c", 252}, {"main.c", 40}});
  CHECK(rules[0].allocator == "posix");
  CHECK(rules[1] == LocationRule{.text = "table", .allocator = "posix"});

  const Locations raw = locations_in("/lib/libFoo.so!00001A2b > /opt/app!0x2f10 @ posix\n");
  CHECK(raw.are_raw);
  CHECK(raw.rules[0].frames == std::vector<LocationFrame>{{"libFoo.so", 0x1a2b}, {"app", 0x2f10}});
}

TEST_CASE("a fault in a locations file is named with its file, line and cause") {
  CHECK_THROWS_WITH(locations_in("\na.c:1"), Contains("file:2: the line names no allocator"));
  CHECK_THROWS_WITH(locations_in("a.c:1 @ gpu"), Contains("file:1: no tier has the allocator"));
  CHECK_THROWS_WITH(locations_in("a.c:x @ posix"), Contains("file:1: 'a.c:x' is not a frame"));
  CHECK_THROWS_WITH(locations_in("a.c:1 @ posix\na!1 @ posix"), Contains("file:2: the file mixes"));
  CHECK_THROWS_WITH(locations_in("# nothing"), Contains("no location"));
}

TEST_CASE("FlexMalloc's own files are read") {
  const std::string folder = FLEXMALLOC "/";
  if (!std::filesystem::exists(folder)) {
    std::cout << "SKIP FlexMalloc's own files: " << folder << " is absent\n";
    return;
  }
  CHECK(read_any_tiers(folder + "base-memory-configuration").tiers ==
        std::vector<Tier>{{.name = "dram", .capacity = 4 * GiB}});
  const auto rules_of = [&](const std::string& name) {
    return locations_in(plan::read_file(folder + name, "")).rules;
  };
  CHECK(rules_of("malloc+free-locations").at(0).frames ==
        std::vector<LocationFrame>{{"malloc+free.c", 8}, {"libc-start.c", 342}});
  CHECK(rules_of("multiple-tests-locations").size() == 13);
  CHECK(rules_of("posix_memalign+realloc-locations").size() == 1);
}

TEST_CASE("a peer's configuration that would be misread is refused") {
  const std::string pmem = "# Memory configuration for allocator memkind/pmem\n@ /mnt\n";
  CHECK_THROWS_WITH(tiers_in("far,4,9,1T,memkind/pmem\nnear,1,1,8G,posix"),
                    Contains("file:2: the tier 'near' is out of order"));
  CHECK_THROWS_WITH(tiers_in("near,1,1,1.5,posix"), Contains("file:1: the size '1.5' has a fract"));
  CHECK_THROWS_WITH(tiers_in(std::string(hbw) + "Size 0 MBytes"),
                    Contains("file:2: the tier's size is 0"));
  CHECK_THROWS_WITH(tiers_in("Size 4 MBytes"), Contains("file:1: the setting has no heading"));
  CHECK_THROWS_WITH(tiers_in(pmem + "# Memory configuration for alocator posix\nSize 4 MBytes"),
                    Contains("file:3: the heading is misspelt"));
}

TEST_CASE("no-break spaces read as spaces") {
  CHECK(locations_in("#\u00a0Static\u00a0table\u00a0@\u00a0posix").rules.at(0).text == "table");
  CHECK(tiers_in("[[tier]]\nname = 'a'\nnodes = [0]\ncapacity = '2\u00a0GiB'").at(0).capacity ==
        2 * GiB);
}

TEST_CASE("the keys of our own files may be in any letter case, but only once") {
  CHECK(tiers_in("[[Tier]]\nName = 'hbm'\nNODES = [1]") == std::vector<Tier>{{"hbm", {1}}});
  CHECK_THROWS_WITH(tiers_in("[[tier]]\nname = 'a'\nnodes = [1]\nName = 'b'"),
                    Contains("file:4: 'name' is spelt in two ways"));
}
