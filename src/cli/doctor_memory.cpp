// Places a block through each tier and back end with libplace.so's own code, and asks the kernel
// where it went.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "backends/memkind.h"
#include "backends/pages.h"
#include "base/error.h"
#include "base/size.h"
#include "cli/doctor.h"
#include "machine/discover.h"

namespace tierwise::cli {
namespace {

// Holds a whole huge page wherever it starts.
constexpr std::size_t block_size = 4 * MiB;

class PlacedBlock {
 public:
  explicit PlacedBlock(backends::Pages& pages)
      : start_(
            mmap(nullptr, block_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
            [](void* start) { munmap(start, block_size); }) {
    const auto begin = reinterpret_cast<std::uintptr_t>(start());
    if (start() == MAP_FAILED || !pages.bind({begin, begin + block_size}))
      throw Error(with_errno("cannot place a test block"), "check ulimit -v and the cpuset");
    std::memset(start(), 1, block_size);
  }

  [[nodiscard]] void* start() const { return start_.get(); }

 private:
  std::unique_ptr<void, void (*)(void*)> start_;
};

std::uint32_t node_of(void* address) {
  std::uint32_t node = 0;
  if (syscall(SYS_get_mempolicy, &node, nullptr, 0, address, MPOL_F_NODE | MPOL_F_ADDR) == 0)
    return node;
  throw Error(with_errno("cannot ask where a page is"),
              "in a container, allow it with --cap-add SYS_NICE");
}

std::uint64_t own_huge_bytes() {
  std::ifstream totals("/proc/self/smaps_rollup");
  std::uint64_t kibibytes = 0;
  for (std::string word; totals >> word;)
    if (word == "AnonHugePages:") totals >> kibibytes;
  return kibibytes * KiB;
}

std::string try_nodes(const plan::Tier& tier) {
  const std::uint32_t node = node_of(PlacedBlock(*backends::open_node_pages(tier.nodes)).start());
  if (std::ranges::count(tier.nodes, node) == 0) {
    throw Error(fmt::format("a block meant for {} went to node {}", tier.name, node),
                "free memory there, and check the cpuset");
  }
  return fmt::format("mbind put a block on node {}", node);
}

std::string try_memkind(plan::Backend backend) {
  const backends::Memkind memkind(backend);
  void* const block = memkind.allocate(block_size);
  if (block == nullptr) throw Error("memkind gave no memory", "choose another back end");
  std::memset(block, 1, block_size);
  const std::uint32_t node = node_of(block);
  memkind.free(block);
  return fmt::format("it put a block on node {}", node);
}

std::string try_huge_pages() {
  const std::uint64_t before = own_huge_bytes();
  const PlacedBlock block(*backends::open_huge_pages({}));
  if (own_huge_bytes() > before) return "a block got huge pages";
  throw Error("the kernel found no free huge page",
              "as root, write madvise to /sys/kernel/mm/transparent_hugepage/defrag");
}

}  // namespace

bool check_memory() {
  fmt::print("Tiers, fastest first\n");
  std::vector<plan::Tier> tiers;
  check("discovery", [&] {
    tiers = machine::discover_tiers();
    return tiers.size() > 1 ? fmt::format("{} kinds of memory", tiers.size())
                            : "one kind of memory, so huge pages serve as the fast tier";
  });
  for (const plan::Tier& tier : tiers) {
    check(tier.name, [&] {
      // A lone tier holds every page without being asked.
      return fmt::format("{} on node{} {}{}", format_size(tier.capacity),
                         tier.nodes.size() == 1 ? "" : "s", fmt::join(tier.nodes, ", "),
                         tiers.size() > 1 ? "; " + try_nodes(tier) : "");
    });
  }

  fmt::print("Back ends\n");
  const bool nodes = !tiers.empty() && check("nodes", [&] { return try_nodes(tiers.front()); });
  for (const plan::Backend backend : {plan::Backend::memkind, plan::Backend::dax_kmem})
    check(std::string(plan::backend_name(backend)), [&] { return try_memkind(backend); });
  const bool huge_pages = check("hugepages", try_huge_pages);
  if (tiers.empty()) return false;
  return tiers.front().backend == plan::Backend::hugepages ? huge_pages : nodes;
}

}  // namespace tierwise::cli
