#include "machine/discover.h"

#include <hwloc.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/error.h"
#include "base/size.h"
#include "trace/ids.h"

namespace tierwise::machine {
namespace {

constexpr const char* remedy = "list the tiers in a file, fastest first, and set TIERWISE_TIERS";

// In their usual order of speed. Firmware marks no ordinary memory, and not all other memory.
enum class Kind : std::uint8_t { hbm, dram, cxl, pmem };
constexpr std::array<std::string_view, 4> kind_names{"hbm", plan::default_memory, "cxl", "pmem"};

struct Node {
  hwloc_obj_t object = nullptr;
  Kind kind = Kind::dram;
  std::uint64_t bandwidth = 0;  // from the nearest CPUs; 0 if unknown
  std::uint64_t latency = 0;
};
using Group = std::vector<Node>;

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

Topology load_topology() {
  hwloc_topology_t created = nullptr;
  if (hwloc_topology_init(&created) != 0) throw Error(with_errno("cannot start hwloc"), remedy);
  Topology topology(created, hwloc_topology_destroy);
  // The x86 component visits every CPU, and knows nothing of memory.
  hwloc_topology_set_components(created, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  if (hwloc_topology_load(created) != 0) {
    throw Error(with_errno("cannot read the machine's topology"), remedy);
  }
  return topology;
}

std::uint64_t best_value(hwloc_topology_t topology, hwloc_memattr_id_t attribute,
                         hwloc_obj_t node) {
  hwloc_location initiator{};
  hwloc_uint64_t value = 0;
  const int status =
      hwloc_memattr_get_best_initiator(topology, attribute, node, 0, &initiator, &value);
  return status == 0 ? value : 0;
}

Kind kind_of(std::string_view subtype) {
  if (subtype == "HBM" || subtype == "MCDRAM") return Kind::hbm;
  if (subtype.ends_with("NVM")) return Kind::pmem;
  return subtype.starts_with("CXL") ? Kind::cxl : Kind::dram;
}

bool is_near_no_cpu(hwloc_obj_t node) { return hwloc_bitmap_iszero(node->complete_cpuset) != 0; }

// On POWER, GPU memory is not always marked, but nothing else there is near no CPU.
bool is_gpus(hwloc_topology_t topology, hwloc_obj_t node, std::string_view subtype) {
  const char* const cpu = hwloc_obj_get_info_by_name(hwloc_get_root_obj(topology), "Architecture");
  const bool on_power = cpu != nullptr && std::string_view(cpu).starts_with("ppc");
  return subtype == "GPUMemory" || (on_power && is_near_no_cpu(node));
}

std::vector<Node> usable_nodes(hwloc_topology_t topology) {
  std::vector<Node> nodes;
  hwloc_obj_t object = nullptr;
  while ((object = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, object)) != nullptr) {
    const std::string_view subtype = object->subtype != nullptr ? object->subtype : "";
    if (is_gpus(topology, object, subtype)) continue;
    // It belongs to CPUs that the cpuset leaves out.
    if (hwloc_bitmap_iszero(object->cpuset) != 0 && !is_near_no_cpu(object)) continue;
    if (object->attr->numanode.local_memory == 0) continue;
    nodes.push_back({object, kind_of(subtype),
                     best_value(topology, HWLOC_MEMATTR_ID_BANDWIDTH, object),
                     best_value(topology, HWLOC_MEMATTR_ID_LATENCY, object)});
  }
  if (nodes.empty()) throw Error("the machine shows no memory node", remedy);
  std::ranges::sort(nodes, {}, [](const Node& node) { return node.object->os_index; });
  return nodes;
}

// Sockets of one machine report slightly different figures for the same kind of memory.
bool similar(std::uint64_t one, std::uint64_t other) {
  return one == 0 || other == 0 || 3 * std::max(one, other) <= 4 * std::min(one, other);
}

// Like nodes are one kind of memory only if each has CPUs of its own, or their speeds say so.
void refuse_unexplained_twins(const std::vector<Node>& nodes) {
  for (auto one = nodes.begin(); one != nodes.end(); ++one) {
    for (auto other = one + 1; other != nodes.end(); ++other) {
      if (one->kind != Kind::dram || other->kind != Kind::dram) continue;
      if (!is_near_no_cpu(one->object) && !is_near_no_cpu(other->object) &&
          hwloc_bitmap_intersects(one->object->cpuset, other->object->cpuset) == 0) {
        continue;
      }
      throw Error("the machine does not say whether memory node " +
                      std::to_string(one->object->os_index) + " or " +
                      std::to_string(other->object->os_index) + " is faster",
                  remedy);
    }
  }
}

std::vector<Group> group_by_kind(const std::vector<Node>& nodes) {
  refuse_unexplained_twins(nodes);
  std::vector<Group> groups(kind_names.size());
  for (const Node& node : nodes) groups[raw(node.kind)].push_back(node);
  std::erase_if(groups, [](const Group& group) { return group.empty(); });
  return groups;
}

std::vector<Group> group_by_speed(const std::vector<Node>& nodes) {
  std::vector<Group> groups;
  for (const Node& node : nodes) {
    const auto alike = std::ranges::find_if(groups, [&](const Group& group) {
      return group[0].kind == node.kind && similar(group[0].bandwidth, node.bandwidth) &&
             similar(group[0].latency, node.latency);
    });
    (alike != groups.end() ? *alike : groups.emplace_back()).push_back(node);
  }
  // Linux numbers the memory that it boots from first; other unmarked memory is named by speed.
  const auto dram = std::ranges::find(nodes, Kind::dram, &Node::kind);
  for (Group& group : groups) {
    Node& first = group[0];
    if (first.kind != Kind::dram || first.object == dram->object) continue;
    const bool as_wide = similar(first.bandwidth, dram->bandwidth);
    const bool faster = as_wide ? first.latency < dram->latency : first.bandwidth > dram->bandwidth;
    first.kind = faster ? Kind::hbm : Kind::cxl;
    if (as_wide) first.bandwidth = dram->bandwidth;
  }
  std::ranges::stable_sort(groups, [](const Group& one, const Group& other) {
    return std::pair(other[0].bandwidth, one[0].latency) <
           std::pair(one[0].bandwidth, other[0].latency);
  });
  return groups;
}

// Of one of hwloc's attributes over a tier, if every node publishes it.
std::optional<std::uint64_t> sum_of(hwloc_topology_t topology, const char* name,
                                    const Group& group) {
  hwloc_memattr_id_t attribute = 0;
  if (hwloc_memattr_get_by_name(topology, name, &attribute) != 0) return std::nullopt;
  std::uint64_t sum = 0;
  for (const Node& node : group) {
    const std::uint64_t value = best_value(topology, attribute, node.object);
    if (value == 0) return std::nullopt;
    sum += value;
  }
  return sum;
}

void fill_speeds(plan::Tier& tier, hwloc_topology_t topology, const Group& group) {
  const auto mean_of = [&](const char* name) -> std::optional<double> {
    const std::optional<std::uint64_t> sum = sum_of(topology, name, group);
    if (!sum) return std::nullopt;
    return static_cast<double>(*sum) / static_cast<double>(group.size());
  };
  tier.latency = mean_of("Latency");
  tier.load_cost = mean_of("ReadLatency");
  tier.store_cost = mean_of("WriteLatency");
  if (const auto mebibytes = sum_of(topology, "Bandwidth", group))
    tier.bandwidth = *mebibytes * MiB;
}

}  // namespace

std::vector<plan::Tier> discover_tiers() {
  const Topology topology = load_topology();
  const std::vector<Node> nodes = usable_nodes(topology.get());
  const bool speeds_known = std::ranges::find(nodes, 0U, &Node::bandwidth) == nodes.end();

  std::vector<plan::Tier> tiers;
  std::array<int, kind_names.size()> uses{};
  for (const Group& group : speeds_known ? group_by_speed(nodes) : group_by_kind(nodes)) {
    plan::Tier& tier = tiers.emplace_back();
    tier.name = kind_names.at(raw(group[0].kind));
    if (const int use = ++uses.at(raw(group[0].kind)); use > 1) tier.name += std::to_string(use);
    for (const Node& node : group) {
      tier.nodes.push_back(node.object->os_index);
      tier.capacity += node.object->attr->numanode.local_memory;
    }
    fill_speeds(tier, topology.get(), group);
  }
  if (tiers.size() == 1) tiers[0].backend = plan::Backend::hugepages;
  return tiers;
}

std::vector<MemoryNode> discover_nodes() {
  const Topology topology = load_topology();
  std::vector<MemoryNode> found;
  for (const Node& node : usable_nodes(topology.get())) {
    found.push_back({node.object->os_index, node.object->attr->numanode.local_memory});
    for (int cpu = -1; (cpu = hwloc_bitmap_next(node.object->complete_cpuset, cpu)) >= 0;)
      found.back().near_cpus.push_back(cpu);
  }
  return found;
}

}  // namespace tierwise::machine
