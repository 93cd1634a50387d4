#include <catch2/catch.hpp>
#include <fstream>

#include "../scratch.h"
#include "base/size.h"
#include "kernel-bench/host.h"
#include "kernel-bench/tiers/order.h"

using namespace tierwise;
using namespace tierwise::bench;
using Catch::Contains;

namespace {

// Its two runs lie `noise` either side of the figures.
Candidate measured(std::string name, std::uint32_t node, double gigabytes, double latency,
                   double noise = 0.02, unsigned threads = 8) {
  const auto runs = [&](double value) { return Series{value * (1 - noise), value * (1 + noise)}; };
  return {.tier = {.name = std::move(name), .nodes = {node}, .capacity = GiB},
          .speeds = Speeds{runs(gigabytes * 1e9), threads, runs(latency), runs(10), runs(20)}};
}

// As they come back from the file.
std::string names_in(const Ordering& ordering) {
  std::string names;
  for (const plan::Tier& tier : plan::parse_tiers(plan::format_tiers(ordering.tiers), "tiers")) {
    names += (names.empty() ? "" : " ") + tier.name + "=";
    for (const std::uint32_t node : tier.nodes) names += std::to_string(node);
  }
  return names;
}

}  // namespace

TEST_CASE("clear measurements give the tiers their speeds, and may overturn their order") {
  const Ordering kept = confirm_order({measured("hbm", 1, 400, 130), measured("dram", 0, 100, 90)});
  CHECK(names_in(kept) == "hbm=1 dram=0");
  CHECK(kept.tiers[0].latency == 130);
  CHECK(kept.tiers[0].store_cost == 20);

  const Ordering turned =
      confirm_order({measured("hbm", 1, 30, 250), measured("dram", 0, 100, 90)});
  CHECK(names_in(turned) == "dram=0 hbm=1");
  CHECK_THAT(turned.note, Contains("overturn"));
}

TEST_CASE("tiers that measure alike keep the order and speeds that the machine publishes") {
  std::vector candidates{measured("hbm", 1, 100, 100), measured("dram", 0, 110, 90)};
  SECTION("within a quarter") {}
  SECTION("within their noise") { candidates[1] = measured("dram", 0, 160, 90, 0.3); }
  SECTION("without figures") { candidates[1].speeds.reset(); }
  candidates[0].tier.latency = 77;
  const Ordering ordering = confirm_order(candidates);
  CHECK(ordering.tiers == std::vector{candidates[0].tier, candidates[1].tier});
  CHECK_THAT(ordering.note, Contains("the machine publishes"));
}

TEST_CASE("measurements order and name the nodes of a machine that does not say") {
  const Ordering ordering = settle_order(
      {measured("dram", 0, 200, 100, 0.02, 16), measured("node 2", 2, 95, 250),
       measured("node 3", 3, 150, 120, 0.02, 4), measured("node 4", 4, 155, 121, 0.02, 4)});
  CHECK(names_in(ordering) == "hbm=34 dram=0 cxl=2");
  CHECK(ordering.tiers[0].capacity == 2 * GiB);
  CHECK(static_cast<double>(ordering.tiers[0].bandwidth.value()) == Approx(305e9));
}

TEST_CASE("no order is invented where neither the machine nor the measurements give one") {
  const Ordering ordering =
      settle_order({measured("dram", 0, 100, 90), measured("node 1", 1, 110, 85)});
  CHECK(ordering.tiers.empty());
  CHECK_THAT(ordering.note, Contains("dram and node 1 measure alike"));
}

TEST_CASE("no node is named hbm unless it beat dram") {
  CHECK(
      settle_order({measured("node 1", 1, 100, 90), measured("node 2", 2, 30, 250)}).tiers.empty());
}

TEST_CASE("a tier is measured from its near CPUs, or from all if it has none") {
  const std::vector<machine::MemoryNode> nodes{{0, GiB, {0, 1}}, {1, GiB, {2}}, {2, GiB, {}}};
  CHECK(cpus_near({.nodes = {1}}, nodes) == std::vector{2U});
  CHECK(cpus_near({.nodes = {2}}, nodes) == std::vector{0U, 1U, 2U});
}

TEST_CASE("free memory ends at the tightest limit of any enclosing cgroup") {
  const testing::Scratch root;
  const auto write = [&](const std::string& name, const char* text) {
    create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  };
  write("proc/meminfo", "MemTotal: 64 kB\nMemAvailable:  8 kB");
  write("proc/self/cgroup", "4:memory:/old\n0::/job/step");
  write("sys/fs/cgroup/job/step/memory.max", "max");
  CHECK(free_bytes(root.path()) == 8 * KiB);

  write("sys/fs/cgroup/job/memory.max", "5000");
  write("sys/fs/cgroup/job/memory.current", "3000");
  write("sys/fs/cgroup/job/memory.stat", "active_file 7\ninactive_file 500");
  CHECK(free_bytes(root.path()) == 2500);

  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000");
  CHECK(free_bytes(root.path()) == 1000);
  write("sys/fs/cgroup/memory/memory.usage_in_bytes", "1200");
  CHECK(free_bytes(root.path()) == 0);
}
