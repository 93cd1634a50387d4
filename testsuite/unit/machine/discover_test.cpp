#include "machine/discover.h"

#include <catch2/catch.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

using namespace tierwise;

namespace {

// The tiers, as "hbm 1; dram 0; ", of the machine that one of hwloc's variables describes.
std::string tiers_with(const char* variable, const std::string& value) {
  unsetenv("HWLOC_XMLFILE");
  unsetenv("HWLOC_SYNTHETIC");
  unsetenv("HWLOC_FSROOT");
  setenv(variable, value.c_str(), 1);
  const std::vector<plan::Tier> tiers = machine::discover_tiers();
  CHECK((tiers[0].backend == plan::Backend::hugepages) == (tiers.size() == 1));
  std::string text;
  for (const plan::Tier& tier : tiers) {
    text += tier.name;
    for (const std::uint32_t node : tier.nodes) text += ' ' + std::to_string(node);
    text += "; ";
  }
  return text;
}

// The same for a kernel that publishes only distances. The first nodes have a CPU each.
std::string tiers_by_distance(int cpus, int nodes, int (*distance)(int, int)) {
  const std::filesystem::path root = std::filesystem::absolute("root" + std::to_string(nodes));
  const auto file = [&](const std::string& folder, int number, const char* name) {
    const auto path = root / "sys/devices/system" / (folder + std::to_string(number)) / name;
    std::filesystem::create_directories(path.parent_path());
    return std::ofstream(path);
  };
  for (int node = 0; node < nodes; ++node) {
    if (node < cpus) file("cpu/cpu", node, "topology/core_cpus") << std::hex << (1 << node) << '\n';
    file("node/node", node, "cpumap") << std::hex << (node < cpus ? 1 << node : 0) << '\n';
    file("node/node", node, "meminfo") << "Node " << node << " MemTotal: 16777216 kB\n";
    std::ofstream row = file("node/node", node, "distance");
    for (int other = 0; other < nodes; ++other)
      row << (other == node ? 10 : distance(node, other)) << ' ';
  }
  return tiers_with("HWLOC_FSROOT", root);
}

}  // namespace

TEST_CASE("sockets with the same memory are one tier") {
  CHECK(tiers_with("HWLOC_SYNTHETIC", "pack:2 [numa(memory=1GB)] pu:2") == "dram 0 1; ");
}

TEST_CASE("two unmarked nodes beside the same CPUs are not guessed at") {
  CHECK_THROWS_WITH(
      tiers_with("HWLOC_SYNTHETIC", "pack:2 [numa(memory=8GB)] [numa(memory=1GB)] pu:2"),
      Catch::Contains("node 0 or 1 is faster") && Catch::Contains("TIERWISE_TIERS"));
}

TEST_CASE("distances do not say which memory is faster") {
  CHECK(tiers_by_distance(3, 3, [](int, int) { return 21; }) == "dram 0 1 2; ");
  // Xeon Max in flat SNC4 mode: a cluster's HBM is farther than the other DDR of its socket.
  const auto xeon_max = [](int from, int to) {
    if (from % 8 == to % 8) return 13;
    return (from % 8 / 4 == to % 8 / 4 ? 12 : 21) + (from >= 8 || to >= 8 ? 2 : 0);
  };
  CHECK_THROWS_WITH(tiers_by_distance(8, 16, xeon_max),
                    Catch::Contains("node 0 or 8 is faster") && Catch::Contains("TIERWISE_TIERS"));
  // hwloc gives this node no CPUs at all.
  CHECK_THROWS_WITH(tiers_by_distance(1, 2, [](int, int) { return 14; }),
                    Catch::Contains("node 0 or 1 is faster"));
}

TEST_CASE("published topologies give their known tiers") {
  const std::filesystem::path folder = TOPOLOGIES;
  if (!std::filesystem::exists(folder)) {
    std::cout << "SKIP published topologies: " << folder.string() << " is absent\n";
    return;
  }
  const auto tiers_of = [&](const std::string& name) {
    return tiers_with("HWLOC_XMLFILE", folder / (name + ".xml"));
  };
  CHECK(tiers_of("knl-quad-flat") == "hbm 1; dram 0; ");
  CHECK(tiers_of("knl-snc4-flat") == "hbm 4 5 6 7; dram 0 1 2 3; ");
  CHECK(tiers_of("knl-snc4-hybrid-fake") == "hbm 4 5 6 7; dram 0 1 2 3; ");
  CHECK(tiers_of("knl-quad-cache") == "dram 0; ");
  CHECK(tiers_of("cxl-devices-qemu") == "dram 0; ");
  CHECK(tiers_of("dram-hbm-nvm-qemu") == "hbm 2 4; dram 0 1; pmem 6 8 9; ");
  CHECK(tiers_of("optane-kmem-hmat") == "dram 5 6 8 9; pmem 7 10; ");
  CHECK(tiers_of("optane-memory-mode") == "dram 0 1 2 3; ");
  CHECK(tiers_of("power9-v100") == "dram 0 8; ");
  CHECK(tiers_of("power9-gpumemory") == "dram 0 8; ");

  CHECK_FALSE(machine::discover_tiers()[0].latency);
  tiers_of("optane-kmem-hmat");
  const std::vector<plan::Tier> optane = machine::discover_tiers();
  REQUIRE(optane[0].latency);
  CHECK(optane[0].latency < optane[1].latency);
  CHECK(optane[0].bandwidth > optane[1].bandwidth);
}
