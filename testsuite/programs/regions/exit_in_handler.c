// The runtime asks for a new thread's id while it holds its lock. A signal comes just then.
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void end(int signal) { exit(signal == SIGTERM ? 7 : 1); }

pid_t gettid(void) {
  raise(SIGTERM);
  return getpid();
}

int main(void) {
  signal(SIGTERM, end);
#pragma begin_inst first
#pragma end_inst
}
