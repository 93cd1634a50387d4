#include "plan/tiers.h"

#include <catch2/catch.hpp>

#include "base/size.h"

using namespace tierwise;
using namespace tierwise::plan;
using Catch::Contains;

TEST_CASE("tiers read back as they were written") {
  const std::vector<Tier> tiers{{"hbm", {2, 4}, 16 * GiB, Backend::memkind}, {"dram", {0}}};
  CHECK(parse_tiers(format_tiers(tiers), "tiers") == tiers);
}

TEST_CASE("tiers read as people type them") {
  CHECK(
      parse_tiers("\xef\xbb\xbf\r\n[[tier]]\r\nname='HBM'\r\nnodes=[4,2,4]\r\ncapacity='16 gb'\r\n"
                  "backend='MemKind'",
                  "tiers") == std::vector<Tier>{{"hbm", {2, 4}, 16 * GiB, Backend::memkind}});
}

TEST_CASE("a folder makes a tier one of files") {
  const auto parse = [](const std::string& rest) {
    return parse_tiers("[[tier]]\nname = 'disk'\n" + rest, "tiers");
  };
  const std::vector<Tier> tiers = parse(R"(folder = '/mnt/My "PMEM"')");
  CHECK(tiers[0].backend == Backend::file);
  CHECK(tiers[0].folder == R"(/mnt/My "PMEM")");
  CHECK(parse_tiers(format_tiers(tiers), "tiers") == tiers);
  CHECK(parse("backend = 'DAX-kmem'")[0].backend == Backend::dax_kmem);
  CHECK_THROWS_WITH(parse("folder = '~/pmem'"), Contains("tiers:3: the folder \"~/pmem\" is not"));
  CHECK_THROWS_WITH(parse("backend = 'file'"), Contains("tiers:3: the file back end needs"));
  CHECK_THROWS_WITH(parse("folder = '/mnt'\nbackend = 'nodes'"), Contains("no other takes one"));
}

TEST_CASE("a fault in a tiers file is named with its file, line and cause") {
  const auto parse = [](const std::string& rest) {
    return parse_tiers("[[tier]]\nname = 'hbm'\n" + rest, "tiers");
  };
  CHECK_THROWS_WITH(parse(""), Contains("tiers:1: the tier 'hbm' has no nodes"));
  CHECK_THROWS_WITH(parse("node = [1]"), Contains("tiers:3: unknown key 'node'"));
  CHECK_THROWS_WITH(parse("nodes = [-1]"), Contains("tiers:3: 'nodes' cannot be -1"));
  CHECK_THROWS_WITH(parse("backend = 'gpu'"), Contains("tiers:3: unknown back end 'gpu'"));
  CHECK_THROWS_WITH(parse("nodes = [1]\n[[tier]]\nname = 'HBM'\nnodes = [0]"),
                    Contains("tiers:4: two tiers"));
  CHECK_THROWS_WITH(parse("nodes = [1]\n[[tier]]\nname = 'fast'\nnodes = [0]"),
                    Contains("fastest first"));
  CHECK_THROWS_WITH(parse_tiers("", "tiers"), Contains("0 tiers"));
  CHECK_THROWS_WITH(read_tiers("/dev/zero"), Contains("limit"));
}

TEST_CASE("speeds read as people type them, and as they were written") {
  const auto parse = [](const std::string& rest) {
    return parse_tiers("[[tier]]\nname = 'hbm'\nnodes = [1]\n" + rest, "tiers");
  };
  for (const std::string latency : {"250", "250.0", "'250 ns'", "' 250NS '", "'0.25 us'"}) {
    CHECK(parse("latency = " + latency)[0].latency == 250);
  }
  for (const std::string bandwidth : {"'400 GB/s'", "'400G'", "'400gbps'", "'409600 MiB / s'"}) {
    CHECK(parse("bandwidth = " + bandwidth)[0].bandwidth == 400 * GiB);
  }
  const std::vector<Tier> tiers =
      parse("latency = 80.5\nbandwidth = '1T'\nload_cost = 0\nstore_cost = '2.5'");
  CHECK(tiers[0].load_cost == 0);
  CHECK(tiers[0].store_cost == 2.5);
  CHECK(parse_tiers(format_tiers(tiers), "tiers") == tiers);

  CHECK_THROWS_WITH(parse("latency = -3"), Contains("tiers:4: the latency '-3' is negative"));
  CHECK_THROWS_WITH(parse("latency = '80 cycles'"), Contains("unknown unit"));
  CHECK_THROWS_WITH(parse("latency = nan"), Contains("not a number"));
  CHECK_THROWS_WITH(parse("bandwidth = 400"), Contains("tiers:4: the bandwidth '400' is under"));
  CHECK_THROWS_WITH(parse("store_cost = true"), Contains("tiers:4: 'store_cost' has the wrong"));
}
