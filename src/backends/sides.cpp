#include "backends/sides.h"

#include <sched.h>
#include <sys/mman.h>

#include "plan/toml_file.h"

namespace tierwise::backends {
namespace {

constexpr std::size_t batch = 2048;  // pages
constexpr int stays = -1;

bool has_cpus(std::uint32_t node) {
  const std::string path = "/sys/devices/system/node/node" + std::to_string(node) + "/cpulist";
  return access(path.c_str(), R_OK) == 0 && plan::read_file(path, "mount /sys").size() > 1;
}

std::uint32_t own_node() {
  unsigned node = 0;
  getcpu(nullptr, &node);
  return node;
}

}  // namespace

Sides::Sides(const Numa& numa, const NodeMask& tier)
    : numa_(numa), tier_(tier), tier_nodes_(tier.list()), sides_(numa.cpuset().list()) {
  std::erase_if(sides_, [](std::uint32_t node) { return !has_cpus(node); });
  // This also has libnuma read its table while it may allocate.
  if (sides_.size() < 2 || numa_.distance(sides_[0], sides_[1]) == 0) {
    sides_.clear();
    return;
  }
  resident_.resize(batch);
  nodes_.resize(batch);
  pages_.reserve(batch);
  targets_.reserve(batch);
  moves_.reserve(batch);
}

// Memory that several sides share goes with the caller, if that is on one of them.
std::uint32_t Sides::side_of(std::uint32_t node) const {
  const std::uint32_t own = own_node();
  return std::ranges::min(sides_, {}, [&](std::uint32_t side) {
    return std::pair(numa_.distance(side, node), side != own);
  });
}

// Notes a batch's pages and their nodes. Asking for nodes is slow, and most new blocks have no
// pages.
bool Sides::locate(Range range) {
  const std::uint64_t page = page_size();
  if (mincore(reinterpret_cast<void*>(range.begin), range.size(), resident_.data()) != 0)
    return false;
  pages_.clear();
  for (std::size_t index = 0; index < range.size() / page; ++index) {
    if ((resident_[index] & 1) != 0)
      pages_.push_back(reinterpret_cast<void*>(range.begin + (index * page)));
  }
  return pages_.empty() || numa_.move_pages(pages_, nullptr, nodes_.data());
}

bool Sides::move(Range range, auto target_of) {
  for (const std::uint64_t step = batch * page_size(); !range.empty(); range.begin += step) {
    if (!locate({range.begin, std::min(range.begin + step, range.end)})) return false;
    moves_.clear();
    int target = stays;
    for (std::size_t index = 0; index < pages_.size(); ++index) {
      const int node = nodes_[index];
      if (index == 0 || node != nodes_[index - 1]) target = node < 0 ? stays : target_of(node);
      if (target != stays && target != node) moves_.emplace_back(target, pages_[index]);
    }
    if (moves_.empty()) continue;
    // The kernel starts a new migration whenever the target changes.
    std::ranges::sort(moves_);
    pages_.clear();
    targets_.clear();
    for (const auto& [to, address] : moves_) {
      targets_.push_back(to);
      pages_.push_back(address);
    }
    if (!numa_.move_pages(pages_, targets_.data(), nodes_.data())) return false;
  }
  return true;
}

void Sides::enter(Range range) {
  if (sides_.empty() || tier_nodes_.size() < 2) return;
  const std::uint32_t callers = numa_.nearest(tier_nodes_, own_node());
  move(range, [&](std::uint32_t node) {
    const std::uint32_t target = numa_.nearest(tier_nodes_, side_of(node));
    return tier_.has(node) || target == callers ? stays : static_cast<int>(target);
  });
}

bool Sides::leave(Range range) {
  return !sides_.empty() && move(range, [&](std::uint32_t node) {
    return tier_.has(node) ? static_cast<int>(side_of(node)) : stays;
  });
}

}  // namespace tierwise::backends
