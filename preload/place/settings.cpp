#include "preload/place/settings.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "base/parts.h"
#include "base/resource_limits.h"
#include "base/unique_fd.h"
#include "base/variable.h"
#include "plan/toml_file.h"
#include "preload/modules.h"
#include "preload/spawn.h"

namespace tierwise::place {
namespace {

constexpr const char* name_tiers = "list the tiers in a file and set TIERWISE_TIERS";

bool names_this_program(const std::vector<plan::Module>& modules, const std::string& plan_path) {
  const preload::Module& own = *preload::modules()[0];
  bool names_another_build = false;
  for (const plan::Module& module : modules) {
    if (!module.executable) continue;
    if (module.build_id == own.build_id.data()) return true;
    names_another_build |= module.name == own.name;
  }
  if (!names_another_build) return false;
  throw Error(plan_path + " is for another build of " + own.name,
              "trace a short run of this build, and run advisor --refresh on the plan");
}

// Asks another process, since hwloc reads every CPU's files and is large.
std::vector<plan::Tier> discover_tiers() {
  Path program;
  if (!find_part(Part::tierwise, Part::libplace, preload::own_module()->path, program)) {
    throw Error("cannot find the tierwise command, which discovers memory tiers",
                std::string("install it with libplace.so, or ") + name_tiers);
  }
  const UniqueFd output(memfd_create("tiers", MFD_CLOEXEC));
  if (!output) throw Error(with_errno("cannot discover memory tiers"), remedy_or(name_tiers));
  const std::array<const char*, 3> arguments{program.data(), "tiers", nullptr};
  const int status =
      preload::run_unseen({.arguments = arguments.data(), .output = output.get(), .wait = true});
  if (status < 0) throw Error(with_errno("cannot run tierwise tiers", -status), name_tiers);

  std::string text(64 * KiB, '\0');
  text.resize(std::max<ssize_t>(pread(output.get(), text.data(), text.size(), 0), 0));
  // hwloc's warnings about faulty firmware may come first.
  if (const std::size_t start = text.find("[[tier]]"); status == 0 && start != std::string::npos) {
    return plan::parse_tiers(text.substr(start), "tierwise tiers");
  }
  constexpr std::string_view prefix = "tierwise: ";
  const std::size_t start = text.rfind(prefix);
  if (start == std::string::npos) throw Error("tierwise tiers failed", name_tiers);
  text.erase(0, start + prefix.size());
  throw std::runtime_error(text.substr(0, text.find('\n')));
}

std::vector<plan::Tier> find_tiers() {
  if (const std::string path = variable("TIERWISE_TIERS"); !path.empty()) {
    return plan::read_tiers(path);
  }
  // A kernel built without NUMA has no such file.
  constexpr const char* list = "/sys/devices/system/node/has_memory";
  const std::string nodes = access(list, F_OK) == 0 ? plan::read_file(list, name_tiers) : "0";
  if (nodes.find_first_of(",-") != std::string::npos) return discover_tiers();
  return {{.name = std::string(plan::default_memory),
           .nodes = {static_cast<std::uint32_t>(std::strtoul(nodes.c_str(), nullptr, 10))},
           .backend = plan::Backend::hugepages}};
}

void override_backend(std::vector<plan::Tier>& tiers) {
  const std::string name = variable("TIERWISE_BACKEND");
  if (name.empty()) return;
  try {
    const plan::Backend backend = plan::parse_backend(name);
    if (backend == plan::Backend::file) {
      throw Error("the file back end needs a folder", "give a tier one in the tiers file");
    }
    (backend == plan::Backend::dax_kmem ? tiers.back() : tiers.front()).backend = backend;
  } catch (const Error& error) {
    throw std::runtime_error(std::string("TIERWISE_BACKEND: ") + error.what());
  }
}

bool wants_size_filter(const plan::Plan& plan) {
  const std::string value = plan::lowercase(variable("TIERWISE_SIZE_FILTER"));
  if (value.empty()) return plan.size_filter;
  if (value == "on" || value == "true" || value == "yes" || value == "1") return true;
  if (value == "off" || value == "false" || value == "no" || value == "0") return false;
  throw Error("TIERWISE_SIZE_FILTER is '" + value + "'", "set it to on or off");
}

// Slurm lists a count for each host, the fullest first as a rule.
std::uint32_t processes_on_this_host() {
  const std::string_view stated = variable("TIERWISE_PROCESSES");
  const std::string_view text =
      !stated.empty() ? stated
                      : first_variable({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                        "SLURM_STEP_TASKS_PER_NODE"});
  std::uint16_t count = 0;
  const char* const end = std::from_chars(text.begin(), text.end(), count).ptr;
  if (stated.empty() || (count != 0 && end == text.end())) return count;
  throw Error("TIERWISE_PROCESSES is '" + std::string(stated) + "'",
              "set it to a number from 1 to 65535");
}

std::uint64_t identity_of(const std::string& path, const std::string& text) {
  struct stat file{};
  stat(path.c_str(), &file);
  const std::hash<std::string> hash;
  return hash(text) ^ hash(std::to_string(file.st_dev) + ':' + std::to_string(file.st_ino));
}

}  // namespace

std::optional<Settings> read_settings() {
  const std::string named = variable("TIERWISE_PLAN");
  const std::string path = named.empty() ? "tierwise.plan" : named;
  // `tierwise run` names the default plan too, as the command may change folder.
  const bool is_default = named.empty() || named == variable("TIERWISE_DEFAULT_PLAN");
  const std::string text = (is_default ? plan::read_own_file : plan::read_file)(
      path, "make a plan with advisor, or set TIERWISE_PLAN to one");
  if (!names_this_program(plan::parse_modules(text, path), path)) return std::nullopt;

  plan::Plan plan = plan::parse_plan(text, path);
  std::vector<plan::Tier> tiers = find_tiers();
  override_backend(tiers);
  unsigned own_node = 0;
  getcpu(nullptr, &own_node);
  Settings settings{.plan_path = path,
                    .plan_identity = identity_of(path, text),
                    .modules = std::move(plan.modules),
                    .filters_sizes = wants_size_filter(plan),
                    .packs_small = plan.pack_small};
  settings.routing = find_routes(std::move(plan), path, tiers, own_node, processes_on_this_host());
  return settings;
}

}  // namespace tierwise::place
