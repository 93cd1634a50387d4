#include "sampling/machine.h"

#include <sys/utsname.h>

#include <cstdio>
#include <fstream>
#include <sstream>

#include "base/error.h"
#include "sampling/perf_event.h"

namespace tierwise::sampling {
namespace {

namespace fs = std::filesystem;

std::string first_line(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

Pmu::Files files_in(const fs::path& folder) {
  Pmu::Files files;
  std::error_code no_folder;
  for (const auto& entry : fs::directory_iterator(folder, no_folder))
    files[entry.path().filename()] = first_line(entry.path());
  return files;
}

// `place` is such as "config:0-7,32-35". Returns whether the value fits.
bool deposit(perf_event_attr& attributes, const std::string& place, std::uint64_t value) {
  const std::string field = place.substr(0, place.find(':'));
  if (field != "config" && field != "config1" && field != "config2") return false;
  auto& word = field == "config"    ? attributes.config
               : field == "config1" ? attributes.config1
                                    : attributes.config2;
  for (const unsigned bit : numbers_in(place.substr(field.size() + 1))) {
    word = (word & ~(1ULL << bit)) | (value & 1) << bit;
    value >>= 1;
  }
  return value == 0;
}

void apply(const Pmu& pmu, std::string_view terms, perf_event_attr& attributes) {
  std::istringstream list{std::string(terms)};
  for (std::string term; std::getline(list >> std::ws, term, ',');) {
    if (const auto alias = pmu.events.find(term); alias != pmu.events.end()) {
      apply(pmu, alias->second, attributes);
      continue;
    }
    const std::size_t equals = term.find('=');
    const std::string number = equals == std::string::npos ? "1" : term.substr(equals + 1);
    char* end = nullptr;
    const std::uint64_t value = std::strtoull(number.c_str(), &end, 0);
    const auto place = pmu.format.find(term.substr(0, equals));
    if (place == pmu.format.end() || number.empty() || *end != '\0' ||
        !deposit(attributes, place->second, value)) {
      throw Error("this CPU's events cannot have '" + term + "'",
                  "see the folders format and events in /sys/bus/event_source/devices/*");
    }
  }
}

}  // namespace

std::vector<unsigned> numbers_in(const std::string& ranges) {
  std::vector<unsigned> numbers;
  std::istringstream list(ranges);
  for (unsigned first = 0; list >> first; list.ignore()) {
    unsigned last = first;
    if (list.peek() == '-') list.ignore() >> last;
    while (first <= last) numbers.push_back(first++);
  }
  return numbers;
}

perf_event_attr Pmu::encode(std::string_view terms) const {
  perf_event_attr attributes{.type = type};
  apply(*this, terms, attributes);
  return attributes;
}

Machine describe_machine(const fs::path& sysfs) {
  Machine machine;
  for (const char* name : {"cpu", "cpu_core", "cpu_atom", "cpu_lowpower", "ibs_op", "ibs_fetch"}) {
    const fs::path folder = sysfs / "bus/event_source/devices" / name;
    Pmu pmu;
    if (!(std::ifstream(folder / "type") >> pmu.type)) continue;
    pmu.cpus = first_line(folder / "cpus");
    if (pmu.cpus.empty() && std::string_view(name).starts_with("cpu_")) continue;  // all offline
    pmu.format = files_in(folder / "format");
    pmu.events = files_in(folder / "events");
    pmu.caps = files_in(folder / "caps");
    machine.pmus[name] = std::move(pmu);
  }
  if (machine.pmus.empty()) return machine;

  // Reading /proc/cpuinfo can interrupt every CPU.
  unsigned vendor = 0;
  if (std::sscanf(first_line(sysfs / "devices/system/cpu/modalias").c_str(),
                  "cpu:type:x86,ven%4xfam%4xmod%4x", &vendor, &machine.family,
                  &machine.model) == 3) {
    if (vendor == 0) machine.vendor = Vendor::intel;
    if (vendor == 2) machine.vendor = Vendor::amd;
  }
  utsname system{};
  uname(&system);
  machine.kernel = static_cast<const char*>(system.release);
  perf_event_attr in_kernel_too = idle_event();
  in_kernel_too.exclude_kernel = 0;
  machine.may_sample_kernel = is_permitted(in_kernel_too);
  return machine;
}

}  // namespace tierwise::sampling
