#include "compiler-pass/runtime/events.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <perfmon/pfmlib_perf_event.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "base/unique_fd.h"
#include "compiler-pass/runtime/system.h"

namespace tierwise::regions {
namespace {

constexpr const char* usual_events = "instructions,cycles,dram=cache-misses";
// Leaves the program the descriptors that it would have had.
constexpr int lowest_descriptor = 256;

std::array<perf_event_attr, max_events> chosen;
unsigned chosen_count = 0;

// Loaded on demand, so that programs run where it is not installed.
decltype(&pfm_get_os_event_encoding) load_libpfm() {
  void* library = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr ||
      reinterpret_cast<decltype(&pfm_initialize)>(dlsym(library, "pfm_initialize"))() != 0) {
    warn("cannot load libpfm.so.4, so no events are counted; install libpfm4");
    return nullptr;
  }
  return reinterpret_cast<decltype(&pfm_get_os_event_encoding)>(
      dlsym(library, "pfm_get_os_event_encoding"));
}

}  // namespace

void choose_events(const char* list, FileHeader& header) {
  const auto encode = load_libpfm();
  if (encode == nullptr) return;
  std::array<char, 1024> words{};
  std::snprintf(words.data(), words.size(), "%s",
                strcasecmp(list, "auto") == 0 ? usual_events : list);
  Events trial{};
  char* rest = words.data();
  while (const char* name = strtok_r(nullptr, ", \t\r\n", &rest)) {
    if (chosen_count == max_events) {
      warn("TIERWISE_REGIONS_EVENTS names more than %u events; the rest are left out", max_events);
      break;
    }
    const bool is_dram = strncasecmp(name, "dram=", 5) == 0;
    if (is_dram) name += 5;
    chosen[chosen_count] = {};
    pfm_perf_encode_arg_t encoding{.attr = &chosen[chosen_count], .size = sizeof encoding};
    if (encode(name, PFM_PLM3, PFM_OS_PERF_EVENT, &encoding) != PFM_SUCCESS) {
      warn("libpfm4 knows no event %s here; take it out of TIERWISE_REGIONS_EVENTS", name);
    } else if (!trial.add(chosen_count)) {
      warn("cannot count %s here: %s; see `tierwise doctor`", name, std::strerror(errno));
    } else {
      if (is_dram) header.dram_event = chosen_count;
      auto& shown = header.event_names[chosen_count++];
      std::snprintf(shown.data(), shown.size(), "%s", name);
    }
  }
  trial.close();
  header.event_count = chosen_count;
}

bool Events::add(unsigned index) {
  perf_event_attr attributes = chosen[index];
  attributes.size = sizeof attributes;
  attributes.disabled = index == 0 ? 1 : 0;  // or the others would wait for a context switch
  attributes.read_format =
      PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  const UniqueFd low(
      perf_event_open(&attributes, 0, -1, index == 0 ? -1 : descriptors_[0], PERF_FLAG_FD_CLOEXEC));
  if (!low || ioctl(low.get(), PERF_EVENT_IOC_ID, &ids_[index]) != 0) return false;
  descriptors_[index] = fcntl(low.get(), F_DUPFD_CLOEXEC, lowest_descriptor);
  if (descriptors_[index] < 0) return false;
  count_ = index + 1;
  return true;
}

bool Events::open() {
  while (count_ < chosen_count) {
    if (add(count_)) continue;
    close();
    return false;
  }
  return count_ == 0 || ioctl(descriptors_[0], PERF_EVENT_IOC_ENABLE, 0) == 0;
}

// The program may have closed the descriptor, and got its number for a file of its own.
bool Events::is_ours(unsigned index) const {
  std::uint64_t id = 0;
  return ioctl(descriptors_[index], PERF_EVENT_IOC_ID, &id) == 0 && id == ids_[index];
}

void Events::close() {
  for (; count_ > 0; --count_) {
    if (is_ours(count_ - 1)) ::close(descriptors_[count_ - 1]);
  }
}

bool Events::read(EventValues& values) {
  const Unnoticed unnoticed;
  struct {
    std::uint64_t count;
    EventValues values;
  } group{};
  if (!is_ours(0) || ::read(descriptors_[0], &group, sizeof group) <= 0 || group.count != count_) {
    close();
    return false;
  }
  values = group.values;
  return true;
}

bool Events::start() { return read(at_start_); }

bool Events::stop(EventValues& totals) {
  EventValues values;
  if (!read(values)) return false;
  for (std::size_t index = 0; index < values.size(); ++index) {
    totals[index] += values[index] - at_start_[index];
  }
  return true;
}

}  // namespace tierwise::regions
