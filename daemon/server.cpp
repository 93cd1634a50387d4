#include "daemon/server.h"

#include <poll.h>
#include <sys/socket.h>

#include <thread>

#include "base/error.h"
#include "daemon/proc.h"
#include "daemon/session.h"

namespace tierwise::daemon {
namespace {

constexpr int wait_for_hello_ms = 5000;
constexpr Nanoseconds wait_after_probe = 100 * millisecond;
constexpr Nanoseconds wait_for_next_image = 3 * second;

bool receive(int connection, channel::Hello& hello) {
  pollfd input{.fd = connection, .events = POLLIN};
  return poll(&input, 1, wait_for_hello_ms) > 0 &&
         recv(connection, &hello, sizeof hello, 0) == sizeof hello;
}

void answer(int connection, channel::Welcome& welcome, int memory) {
  channel::Envelope envelope(welcome);
  envelope.enclose(memory);
  sendmsg(connection, envelope.message(), MSG_NOSIGNAL);
}

void await_end(pid_t pid, Nanoseconds deadline) {
  for (Nanoseconds pause = millisecond; is_running(pid) && now() < deadline;) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(pause));
    pause = std::min(2 * pause, 250 * millisecond);
  }
}

}  // namespace

void Server::serve() {
  admit(doors_.accept(wait_for_hello_ms));
  for (;;) {
    const bool idle = present_ == 0;
    const Nanoseconds time = now();
    const Nanoseconds left = std::max(stay_until_.load(), time) - time;
    UniqueFd connection = doors_.accept(idle ? static_cast<int>(left / millisecond) : -1);
    if (!connection && idle && left < millisecond) return;
    admit(std::move(connection));
  }
}

void Server::admit(UniqueFd connection) {
  if (!connection) return;
  ++present_;
  try {
    std::thread([this, connection = std::move(connection)]() mutable {
      try {
        attend(std::move(connection));
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the process sees a hang-up
      }
      --present_;
      doors_.interrupt();
    }).detach();
  } catch (const std::exception&) {
    --present_;  // the process sees the hang-up, and says so if it lasts
  }
}

// Holds the process's door for as long as it, or its next image, may need it.
void Server::attend(UniqueFd connection) {
  const pid_t pid = channel::own_peer(connection.get());
  if (pid < 0) return;
  channel::Hello hello{};
  if (!receive(connection.get(), hello)) {
    // It only looked for us, and may say hello next.
    stay_until_ = now() + wait_after_probe;
    return;
  }
  Doors::Door door;
  try {
    door = doors_.open(hello.alias);
    if (!record(connection, pid, hello)) await_end(pid, now() + wait_for_next_image);
    return;
  } catch (const Error& error) {
    refuse(connection.get(), error.what());
  } catch (const std::exception&) {
    refuse(connection.get(), out_of_resources);
  }
  // A forked one is counted by its family.
  if (hello.fork_time == 0) ++run_.untraced_programs();
  await_end(pid, UINT64_MAX);
}

// Returns when the process image is gone: true if it left through exit().
bool Server::record(UniqueFd& connection, pid_t pid, const channel::Hello& hello) {
  Session session(run_, pid, hello);
  channel::Welcome welcome{.address = doors_.address(),
                           .lanes = session.memory().lane_capacity(),
                           .clock = run_.clock(),
                           .sample_yourself = run_.source().samples_in_process()};
  channel::set_text(welcome.run, run_.name());
  channel::set_text(welcome.folder, run_.folder().native());
  channel::set_text(welcome.trace, session.trace_name());
  const std::jthread recorder([&] { session.record(); });
  answer(connection.get(), welcome, session.memory().take_client_description().get());
  connection = {};
  return session.await_departure();
}

// Each remedy is given once, or every command of a script would repeat it.
void Server::refuse(int connection, const std::string& reason) {
  channel::Welcome welcome{.refused = true};
  const std::scoped_lock lock(mutex_);
  if (refusals_.insert(reason.substr(reason.rfind(';') + 1)).second)
    channel::set_text(welcome.refusal, reason);
  answer(connection, welcome, -1);
}

}  // namespace tierwise::daemon
