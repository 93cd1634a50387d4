#include "plan/tiers.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <charconv>
#include <cmath>
#include <sstream>

#include "plan/plan.h"
#include "plan/toml_file.h"

namespace tierwise::plan {
namespace {

constexpr std::array<std::string_view, 5> backend_names{"nodes", "memkind", "hugepages", "dax_kmem",
                                                        "file"};
constexpr const char* choose_backend = "use nodes, memkind, dax_kmem, file or hugepages";

std::optional<Backend> find_backend(std::string_view name) {
  std::string plain = lowercase(name);
  std::ranges::replace(plain, '-', '_');
  const auto* const found = std::ranges::find(backend_names, plain);
  if (found == backend_names.end()) return std::nullopt;
  return static_cast<Backend>(found - backend_names.begin());
}

// A number that is not negative, with a unit of time or none. Times come back in nanoseconds.
double parse_time(std::string_view text, const std::string& what, const char* remedy) {
  const auto refuse = [&](const char* reason) {
    return Error("the " + what + " '" + std::string(text) + "' " + reason, remedy);
  };
  const char* const start = text.data() + std::min(text.find_first_not_of(' '), text.size());
  const char* const end = text.data() + text.size();
  double number = 0;
  const auto [rest, failure] = std::from_chars(start, end, number);
  if (failure != std::errc{} || !std::isfinite(number)) throw refuse("is not a number");
  if (number < 0) throw refuse("is negative");
  if (number > 1e12) throw refuse("is too large");
  std::string unit = lowercase(with_plain_spaces({rest, end}));
  std::erase(unit, ' ');
  if (unit.empty() || unit == "ns") return number;
  if (unit == "us" || unit == "\u00b5s" || unit == "\u03bcs") return number * 1000;
  throw refuse(unit.starts_with(',') ? "has a comma" : "has an unknown unit");
}

double parse_latency(std::string_view text) {
  constexpr const char* remedy = R"(write it like "80 ns" or "0.3 us")";
  const double latency = parse_time(text, "latency", remedy);
  if (latency == 0) throw Error("the latency is 0", remedy);
  return latency;
}

std::uint64_t parse_bandwidth(std::string_view text) {
  std::string size = lowercase(text);
  size.erase(size.find_last_not_of(' ') + 1);
  for (const std::string_view second : {"/s", "/ s", "/sec", "ps"}) {
    if (size.ends_with(second)) size.resize(size.size() - second.size());
  }
  const auto refuse = [&](const char* reason) {
    return Error("the bandwidth '" + std::string(text) + "' " + reason,
                 R"(write it like "400 GB/s" or "400G")");
  };
  std::uint64_t bytes = 0;
  try {
    bytes = parse_size(size);
  } catch (const Error&) {
    throw refuse("is not a positive number with a known unit");
  }
  // No memory is that slow: the unit is missing.
  if (bytes < MiB) throw refuse("is under 1 MiB/s");
  return bytes;
}

template <class Number>
std::optional<Number> read_figure(const Value& entry, std::string_view key,
                                  Number (*parse)(std::string_view)) {
  const std::optional<Value> value = entry.find(key);
  if (!value) return std::nullopt;
  const std::string text = value->quantity();
  try {
    return parse(text);
  } catch (const Error& failure) {
    throw value->error(failure);
  }
}

std::string format_speeds(const Tier& tier) {
  std::ostringstream out;
  if (tier.latency) out << "latency = \"" << *tier.latency << " ns\"\n";
  if (tier.bandwidth) {
    out << "bandwidth = \"" << *tier.bandwidth / MiB << " MiB/s\"  # "
        << format_size(*tier.bandwidth) << "/s\n";
  }
  if (tier.load_cost) out << "load_cost = " << *tier.load_cost << '\n';
  if (tier.store_cost) out << "store_cost = " << *tier.store_cost << '\n';
  return std::move(out).str();
}

// HBM is wider than DRAM but no quicker, so one figure alone says nothing.
bool is_faster(const Tier& one, const Tier& other) {
  const auto less = [](const auto& low, const auto& high) { return low && high && *low < *high; };
  if (one.bandwidth || other.bandwidth || one.latency || other.latency) {
    return less(one.latency, other.latency) && less(other.bandwidth, one.bandwidth);
  }
  return less(one.load_cost, other.load_cost) && less(one.store_cost, other.store_cost);
}

Tier read_tier(const Value& entry) {
  entry.allow_only({"name", "nodes", "capacity", "backend", "folder", "latency", "bandwidth",
                    "load_cost", "store_cost"});
  Tier tier{.name = entry.at("name").name(),
            .latency = read_figure(entry, "latency", parse_latency),
            .bandwidth = read_figure(entry, "bandwidth", parse_bandwidth),
            .load_cost = read_figure(entry, "load_cost", parse_cost),
            .store_cost = read_figure(entry, "store_cost", parse_cost)};
  tier.capacity = read_figure(entry, "capacity", parse_capacity).value_or(0);
  if (const auto folder = entry.find("folder")) {
    tier.folder = folder->text();
    tier.backend = Backend::file;
    // Each process of a job may start in another folder.
    if (!tier.folder.starts_with('/') || tier.folder.find('\0') != std::string::npos) {
      throw folder->error("the folder " + toml_string(tier.folder) + " is not an absolute path",
                          R"(write it like "/mnt/pmem")");
    }
  }
  if (const auto value = entry.find("backend")) {
    const std::optional<Backend> backend = find_backend(value->name());
    if (!backend) throw value->error("unknown back end '" + value->name() + "'", choose_backend);
    if ((*backend == Backend::file) == tier.folder.empty()) {
      throw value->error("the file back end needs a folder, and no other takes one",
                         R"(write folder = "/mnt/pmem" with backend = "file")");
    }
    tier.backend = *backend;
  }
  if (const auto nodes = entry.find("nodes")) {
    std::bitset<max_nodes> listed;
    for (const Value& node : nodes->items()) listed.set(node.number(0, max_nodes - 1));
    for (std::uint32_t node = 0; node < max_nodes; ++node) {
      if (listed[node]) tier.nodes.push_back(node);
    }
  }
  if (tier.nodes.empty() && tier.backend == Backend::nodes) {
    throw entry.error("the tier '" + tier.name + "' has no nodes",
                      "list them like nodes = [0, 1]; numactl --hardware shows them");
  }
  return tier;
}

}  // namespace

Backend parse_backend(std::string_view name) {
  if (const std::optional<Backend> backend = find_backend(name)) return *backend;
  throw Error("unknown back end " + toml_string(name), choose_backend);
}

std::string_view backend_name(Backend backend) { return backend_names.at(raw(backend)); }

double parse_cost(std::string_view text) {
  return parse_time(text, "cost", "write a number like 4 or 2.5");
}

std::uint64_t parse_capacity(std::string_view text) {
  const std::uint64_t bytes = parse_size(text);
  if (bytes == 0) throw Error("the tier's size is 0", "give its real size, or leave the tier out");
  return bytes;
}

void add_tier(std::vector<Tier>& tiers, Tier tier) {
  if (tiers.size() == max_tiers) throw Error("the file has over 64 tiers", "list fewer");
  if (std::ranges::find(tiers, tier.name, &Tier::name) != tiers.end()) {
    throw Error("two tiers are named '" + tier.name + "'", "rename one");
  }
  if (tiers.empty() ? tier.name == slow : tier.name == fast || is_faster(tier, tiers.back())) {
    throw Error("the tier '" + tier.name + "' is out of order", "list the fastest first");
  }
  tiers.push_back(std::move(tier));
}

std::vector<Tier> parse_tiers(std::string_view text, const std::string& file_name) {
  const TomlFile file(text, file_name);
  const Value root = file.root();
  root.allow_only({"tier"});
  const std::optional<Value> list = root.find("tier");
  const std::vector<Value> entries = list ? list->items() : std::vector<Value>{};
  if (entries.empty()) {
    throw root.error("the file has 0 tiers",
                     "list from 1 to 64 under [[tier]] headings, fastest first");
  }
  std::vector<Tier> tiers;
  for (const Value& entry : entries) {
    Tier tier = read_tier(entry);
    try {
      add_tier(tiers, std::move(tier));
    } catch (const Error& failure) {
      throw entry.error(failure);
    }
  }
  return tiers;
}

std::vector<Tier> read_tiers(const std::string& path) {
  return parse_tiers(read_file(path, start_from_discovery), path);
}

std::string format_tiers(const std::vector<Tier>& tiers) {
  std::string text = "# Memory tiers, fastest first.\n";
  for (const Tier& tier : tiers) {
    text += "\n[[tier]]\nname = " + toml_string(tier.name) + "\nnodes = [";
    for (const std::uint32_t node : tier.nodes) {
      text.append(text.ends_with('[') ? "" : ", ").append(std::to_string(node));
    }
    text += "]\n";
    if (tier.capacity != 0) {
      text += "capacity = " + toml_size(tier.capacity) + "  # " + format_size(tier.capacity) + '\n';
    }
    if (!tier.folder.empty()) text += "folder = " + toml_string(tier.folder) + '\n';
    text += format_speeds(tier) + "backend = " + toml_string(backend_name(tier.backend)) + '\n';
  }
  return text;
}

}  // namespace tierwise::plan
