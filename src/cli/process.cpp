#include "cli/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/unique_fd.h"

namespace tierwise::cli {
namespace {

// With the real-time ones, all but those of faults and job control: batch systems and watchdogs use
// many, and one that ended us would kill the command.
constexpr std::array forwarded_signals{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,   SIGUSR1,
                                       SIGUSR2, SIGALRM, SIGXCPU, SIGVTALRM, SIGPROF,
                                       SIGABRT, SIGIO,   SIGPWR,  SIGURG,    SIGWINCH};

constexpr std::array ending_signals{SIGHUP, SIGINT, SIGTERM};

volatile std::sig_atomic_t last_request_to_end = 0;

// One that we were started to ignore, as under nohup, is no request.
void note_signal(int signal) {
  struct sigaction action{};
  if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == note_signal) {
    last_request_to_end = signal;
  }
}

// Holds signals back for sigwaitinfo, and remembers what the command must inherit instead.
class HeldSignals {
 public:
  // Were SIGCHLD ignored, the child's status would be lost.
  HeldSignals() : child_action_(std::signal(SIGCHLD, SIG_DFL)) {
    sigemptyset(&held_);
    sigaddset(&held_, SIGCHLD);
    for (const int signal : forwarded_signals) sigaddset(&held_, signal);
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) sigaddset(&held_, signal);
    sigprocmask(SIG_BLOCK, &held_, &mask_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    // Those still pending were meant for the command, which has ended.
    const timespec no_wait{};
    for (int signal = 0; (signal = sigtimedwait(&held_, nullptr, &no_wait)) > 0;)
      note_signal(signal);
    restore();
  }

  void restore() const {
    std::signal(SIGCHLD, child_action_);
    sigprocmask(SIG_SETMASK, &mask_, nullptr);
  }

  [[nodiscard]] siginfo_t next() const {
    siginfo_t info{};
    while (sigwaitinfo(&held_, &info) < 0) continue;
    note_signal(info.si_signo);
    return info;
  }

 private:
  sighandler_t child_action_;
  sigset_t held_{};
  sigset_t mask_{};
};

// A terminal signals the whole process group, except that only a session's leader hears of a
// hang-up.
bool child_has_it_too(const siginfo_t& info, pid_t child) {
  if (info.si_code != SI_KERNEL) return info.si_pid == child;
  if (info.si_signo == SIGHUP) return getsid(0) != getpid();
  return (info.si_signo == SIGINT || info.si_signo == SIGQUIT || info.si_signo == SIGWINCH) &&
         getpgid(child) == getpgrp();
}

Ending wait_for(pid_t child, const HeldSignals& signals) {
  for (;;) {
    const siginfo_t info = signals.next();
    if (info.si_signo != SIGCHLD && !child_has_it_too(info, child)) kill(child, info.si_signo);
    // As PID 1 we inherit orphans, such as the daemon.
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended != child) continue;
      return WIFSIGNALED(status) ? Ending{.signal = WTERMSIG(status)}
                                 : Ending{.status = WEXITSTATUS(status)};
    }
  }
}

// Returns only on failure, with errno.
int execute(Words command) {
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  return errno;
}

Error cannot_start(const std::string& program) {
  return {with_errno("cannot start " + program), "raise the limits that `ulimit -a` shows"};
}

}  // namespace

CannotRun::CannotRun(const std::string& program, int code)
    : Error(with_errno("cannot run " + program, code),
            code == ENOENT ? "check its name and PATH" : "check that it is an executable file"),
      status_(code == ENOENT ? 127 : 126) {}

void become(const Words& command) { throw CannotRun(command[0], execute(command)); }

Ending run_child(const Words& command, const std::function<void()>& prepare) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw cannot_start(command[0]);
  const UniqueFd failure_in(ends[0]);
  UniqueFd failure_out(ends[1]);

  const HeldSignals signals;
  const pid_t child = fork();
  if (child < 0) throw cannot_start(command[0]);
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // the one signal that we cannot pass on
    prepare();
    signals.restore();
    const int code = execute(command);
    _exit(write(failure_out.get(), &code, sizeof code) > 0 ? 0 : 126);
  }

  failure_out = {};
  int code = 0;
  const bool failed = read(failure_in.get(), &code, sizeof code) > 0;
  const Ending ending = wait_for(child, signals);
  if (failed) throw CannotRun(command[0], code);
  return ending;
}

void note_requests_to_end() {
  for (const int signal : ending_signals) {
    if (std::signal(signal, note_signal) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

int request_to_end() { return last_request_to_end; }

void end_as(Ending ending) {
  if (ending.signal == 0) std::exit(ending.status);
  prctl(PR_SET_DUMPABLE, 0);  // our core would replace the command's
  std::signal(ending.signal, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::raise(ending.signal);
  std::exit(128 + ending.signal);  // PID 1 outlives its own signals
}

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw Error(with_errno("cannot write to stdout"), "send it to a file with room");
  }
}

void tell(const std::string& message) {
  // A reader that has gone must not cost the command its status.
  const sighandler_t action = std::signal(SIGPIPE, SIG_IGN);
  std::fprintf(stderr, "tierwise: %s\n", message.c_str());
  std::signal(SIGPIPE, action);
}

}  // namespace tierwise::cli
