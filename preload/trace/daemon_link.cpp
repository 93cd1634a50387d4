#include "preload/trace/daemon_link.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "preload/family.h"
#include "preload/modules.h"
#include "preload/spawn.h"
#include "preload/trace/run.h"
#include "preload/warn.h"

namespace tierwise::preload {
namespace {

// Long enough for a daemon to load from a busy network file system.
constexpr Nanoseconds start_patience = 5 * second;
constexpr Nanoseconds answer_patience = 2 * second;

// Static, as the thread's stack may be tiny. A forked child finds its parent's values here.
constinit Run run{};
constinit Path daemon_path{};
constinit channel::Hello hello{};
constinit channel::Welcome welcome{};

enum class Attempt : std::uint8_t { done, failed, repeat };

bool adopts_orphans() {
  int subreaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &subreaper);
  return subreaper != 0 || getpid() == 1;
}

// Binding the name elects the one process that starts the daemon, and the others can connect at
// once, as the daemon inherits the socket.
Attempt start_daemon() {
  if (adopts_orphans()) {
    warn_once(
        "not tracing: as PID 1 or a subreaper, this program would see tierwised among its "
        "children; run it with 'tierwise record -- COMMAND'");
    return Attempt::failed;
  }
  const UniqueFd listener = open_socket();
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&run.address), sizeof run.address) !=
          0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    return Attempt::repeat;
  }
  if (daemon_path[0] == '\0') {
    warn_once("not tracing: tierwised is not installed with %s; install the whole of Tierwise",
              own_module()->path);
    return Attempt::failed;
  }
  const std::array<const char*, 5> arguments{daemon_path.data(), run.folder.data(),
                                             run.source.data(), run.name.data(), nullptr};
  const int status = run_unseen({.arguments = arguments.data(), .input = listener.get()});
  if (status == 0) return Attempt::done;
  errno = -status;
  warn_once("not tracing: cannot start %s: %m; check the installation and ulimit -u",
            daemon_path.data());
  return Attempt::failed;
}

bool await_answer(int connection, Nanoseconds deadline) {
  for (Nanoseconds time = now(); time < deadline; time = now()) {
    pollfd answer{.fd = connection, .events = POLLIN};
    timespec left = to_timespec(deadline - time);
    if (syscall(SYS_ppoll, &answer, 1, &left, nullptr, 0) > 0) return true;
  }
  return false;
}

Attempt shake_hands(int connection, Nanoseconds deadline, UniqueFd& memory) {
  if (channel::own_peer(connection) < 0) {
    warn_once(
        "not tracing: this run's tierwised belongs to another user; start the program as the user "
        "that it runs as");
    return Attempt::failed;
  }
  channel::Envelope envelope(welcome);
  // A daemon that was just leaving hangs up.
  if (syscall(SYS_sendto, connection, &hello, sizeof hello, MSG_NOSIGNAL, nullptr, 0) < 0 ||
      !await_answer(connection, deadline) ||
      syscall(SYS_recvmsg, connection, envelope.message(), MSG_CMSG_CLOEXEC) != sizeof welcome) {
    return Attempt::repeat;
  }
  memory = UniqueFd(envelope.enclosed());
  if (memory) return Attempt::done;
  if (!welcome.refused) {
    warn_once("not tracing: no descriptor is free; raise ulimit -n");
  } else if (welcome.refusal[0] != '\0') {
    warn_once("not tracing: %s", welcome.refusal.data());
  }
  return Attempt::failed;
}

UniqueFd request_memory() {
  const Nanoseconds deadline = now() + (run.is_up ? answer_patience : start_patience);
  UniqueFd memory;
  for (int starts = 0; starts < 3 && now() < deadline;) {
    Attempt attempt = Attempt::repeat;
    if (const UniqueFd connection = connect_to(run.address)) {
      attempt = shake_hands(connection.get(), deadline, memory);
    } else if (errno == ECONNREFUSED) {
      attempt = start_daemon();
      if (attempt == Attempt::done) {
        ++starts;
        continue;
      }
    } else if (errno != EAGAIN) {
      warn_once("not tracing: cannot reach tierwised: %m; allow Unix sockets and check ulimit -n");
      attempt = Attempt::failed;
    }
    if (attempt != Attempt::repeat) return memory;
    const timespec pause = to_timespec(millisecond);
    syscall(SYS_nanosleep, &pause, nullptr);
  }
  warn_once(
      "not tracing: tierwised does not answer; check that '%s --version' runs, and that it is not "
      "stopped",
      daemon_path.data());
  family().gave_up_on_daemon = true;
  return {};
}

}  // namespace

std::optional<Link> join_run(Nanoseconds fork_time) noexcept {
  if (fork_time == 0) {
    if (!identify_run(run)) return std::nullopt;
    if (!find_part(Part::tierwised, Part::libtrace, own_module()->path, daemon_path))
      daemon_path[0] = '\0';
  }
  if (family().gave_up_on_daemon) return std::nullopt;
  hello.alias = own_alias(run);
  hello.fork_time = fork_time;
  hello.parent_trace = welcome.trace;
  hello.rank = run.rank;
  channel::set_text(hello.executable, modules().front()->path);
  const UniqueFd memory = request_memory();
  if (!memory) return std::nullopt;
  // For a child that outlives the daemon and starts the next.
  run.name = welcome.run;
  run.folder = welcome.folder;
  run.address = welcome.address;
  run.is_up = true;

  constexpr std::size_t size = channel::lane_offset(first_lanes);
  const long mapping =
      syscall(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0L);
  if (mapping == -1) {
    warn_once("not tracing: cannot map the event buffer: %m; raise ulimit -v");
    return std::nullopt;
  }
  auto* const control = reinterpret_cast<channel::Control*>(mapping);
  madvise(control, size, MADV_DONTFORK);
  return Link{control, welcome.lanes, welcome.clock, welcome.sample_yourself};
}

bool daemon_may_live() noexcept { return connect_to(run.address) || errno != ECONNREFUSED; }

}  // namespace tierwise::preload
