#include "preload/trace/run.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <span>

#include "base/variable.h"
#include "preload/exclusive.h"
#include "preload/warn.h"

namespace tierwise::preload {
namespace {

using channel::Name;
using channel::set_text;

std::uint64_t hash_text(std::string_view text, std::uint64_t hash = 0xcbf29ce484222325) {
  for (const char letter : text) hash = (hash ^ static_cast<std::uint8_t>(letter)) * 0x100000001b3;
  return hash * 0x100000001b3;
}

sockaddr_un address_of(std::string_view key, std::uint64_t settings) {
  // The leading zero byte makes the name abstract: there is no file to clean up.
  sockaddr_un address{.sun_family = AF_UNIX};
  std::snprintf(&address.sun_path[1], sizeof address.sun_path - 1, "tierwise-%u-%u-%016lx",
                channel::protocol_version, geteuid(), hash_text(key, settings));
  return address;
}

// Leaves a zero byte at the end of `buffer`.
std::string_view read_from_proc(pid_t pid, const char* name, std::span<char> buffer) {
  std::snprintf(buffer.data(), buffer.size(), "/proc/%d/%s", pid, name);
  const UniqueFd file(syscall(SYS_openat, AT_FDCWD, buffer.data(), O_RDONLY | O_CLOEXEC));
  const auto size = static_cast<std::size_t>(
      std::max(syscall(SYS_read, file.get(), buffer.data(), buffer.size() - 1), 0L));
  buffer[size] = '\0';
  return {buffer.data(), size};
}

// Sets `key` to a name for the process that outlasts exec and is never reused. Returns its parent.
pid_t describe_process(pid_t pid, Name& key) {
  std::array<char, 512> stat{};
  read_from_proc(pid, "stat", stat);
  // Fields are counted from the end of the second, the name, which may hold anything.
  const auto field = [&](int number) {
    const char* at = std::strrchr(stat.data(), ')');
    for (int index = 2; index < number && at != nullptr; ++index) at = std::strchr(at + 1, ' ');
    return at != nullptr ? std::strtoul(at, nullptr, 10) : 0;
  };
  constexpr int parent = 4;
  constexpr int start_time = 22;
  std::snprintf(key.data(), key.size(), "%d-%lu", pid, field(start_time));
  return static_cast<pid_t>(field(parent));
}

// The word after `option` in a command line, whose words each end in a zero byte. Null if none.
const char* value_of(std::string_view option, std::string_view command) {
  for (const char* word = command.begin(); word < command.end();) {
    const char* const next = word + std::strlen(word) + 1;
    if (word == option && next < command.end()) return next;
    word = next;
  }
  return nullptr;
}

// MPICH's mpirun sets no id, but tells each host's proxy its own address. A later launch may have
// the same, so the name has the proxy too, and advisor joins the hosts: see its launches.h.
bool name_after_hydra(Name& name) {
  if (variable("MPI_LOCALNRANKS", nullptr) == nullptr) return false;
  static std::array<char, 1024> buffer;
  Name proxy;
  for (pid_t process = getppid(); process > 0;) {
    const std::string_view command = read_from_proc(process, "cmdline", buffer);
    process = describe_process(process, proxy);
    const char* const address = value_of("--control-port", command);
    const char* const group = value_of("--pgid", command);
    const char* const port = address != nullptr ? std::strrchr(address, ':') : nullptr;
    if (port == nullptr || group == nullptr) continue;
    const int host_length = std::min(static_cast<int>(port - address), 64);
    std::snprintf(name.data(), name.size(), "hydra-%.*s-%.5s+%.8s+%.32s", host_length, address,
                  port + 1, group, proxy.data());
    return true;
  }
  return false;
}

// Only ids of one launch will do. A job's id, or an interactive step's, would mix the commands
// that are run one after another in it.
bool name_after_launcher(Name& name) {
  const char* const job = variable("SLURM_JOB_ID", nullptr);
  const char* const step = variable("SLURM_STEP_ID", nullptr);
  constexpr unsigned long first_special_step = 0xfffffff0;
  if (const char* const launch = first_variable({"PMIX_NAMESPACE", "I_MPI_HYDRA_UUID"}, nullptr)) {
    set_text(name, launch);
  } else if (!name_after_hydra(name) && job != nullptr && step != nullptr &&
             variable("SLURM_PTY_PORT", nullptr) == nullptr &&
             std::strtoul(step, nullptr, 10) < first_special_step) {
    std::snprintf(name.data(), name.size(), "slurm-%s-%s", job, step);
  }
  return name[0] != '\0';
}

bool find_traced_ancestor(Run& run) {
  Name key;
  for (pid_t process = getpid(); process > 0;) {
    process = describe_process(process, key);
    run.address = address_of(key.data(), run.settings);
    if (connect_to(run.address) || errno == EAGAIN) return true;
  }
  return false;
}

bool make_absolute(const char* folder, Path& path) {
  path[0] = '\0';
  if (folder[0] != '/' && getcwd(path.data(), path.size()) == nullptr) return false;
  const std::size_t used = std::strlen(path.data());
  const int added =
      std::snprintf(&path[used], path.size() - used, used == 0 ? "%s" : "/%s", folder);
  errno = ENAMETOOLONG;
  return used + static_cast<std::size_t>(added) < path.size();
}

}  // namespace

sockaddr_un own_alias(const Run& run) noexcept {
  Name key;
  describe_process(getpid(), key);
  return address_of(key.data(), run.settings);
}

UniqueFd open_socket() noexcept {
  return UniqueFd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

UniqueFd connect_to(const sockaddr_un& address) noexcept {
  UniqueFd connection = open_socket();
  if (connection && syscall(SYS_connect, connection.get(), &address, sizeof address) != 0) {
    const KeepErrno keep;
    connection = {};
  }
  return connection;
}

bool identify_run(Run& run) noexcept {
  const char* const folder = variable("TIERWISE_TRACE", "tierwise-trace");
  if (!make_absolute(folder, run.folder)) {
    warn("not tracing: cannot locate the trace folder: %m; set TIERWISE_TRACE to an absolute path");
    return false;
  }
  set_text(run.source, variable("TIERWISE_SOURCE", "auto"));
  set_text(run.rank, launchers_rank());
  set_text(run.name, variable("TIERWISE_RUN", ""));
  const bool named = run.name[0] != '\0' || name_after_launcher(run.name);
  run.settings = hash_text(folder, hash_text(run.name.data()));
  run.is_up = find_traced_ancestor(run);
  if (!run.is_up)
    run.address = named ? address_of(run.folder.data(), run.settings) : own_alias(run);
  return true;
}

}  // namespace tierwise::preload
