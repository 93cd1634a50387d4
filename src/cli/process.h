// Runs a command so that whoever started us cannot tell that we stand in between.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.h"

namespace tierwise::cli {

using Words = std::vector<std::string>;

// How a process ended: by a signal, or else with a status.
struct Ending {
  int status = 0;
  int signal = 0;

  [[nodiscard]] bool succeeded() const { return status == 0 && signal == 0; }
};

class CannotRun : public Error {
 public:
  CannotRun(const std::string& program, int code);

  // As in shells: 127 if the program is not there, else 126.
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

// Both of these search PATH, and throw CannotRun.
[[noreturn]] void become(const Words& command);
// Passes on the signals that we are sent meanwhile. `prepare` is called in the child.
Ending run_child(const Words& command, const std::function<void()>& prepare = [] {});

// From now on SIGHUP, SIGINT and SIGTERM do not end us, unless we ask for them.
void note_requests_to_end();
// The last of those signals that we were sent, or 0.
int request_to_end();

[[noreturn]] void end_as(Ending ending);

// To stdout. Throws Error.
void print(const std::string& text);

// One line on stderr.
void tell(const std::string& message);

}  // namespace tierwise::cli
