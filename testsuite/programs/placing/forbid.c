// forbid mbind|perf|hugepages COMMAND...: runs a command as a restrictive container would.
#include <string.h>
#include <unistd.h>

#include "../forbid_call.h"

static int forbid(const char* what) {
  if (strcmp(what, "hugepages") == 0) return prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  return forbid_call(strcmp(what, "mbind") == 0 ? SYS_mbind : SYS_perf_event_open);
}

int main(int argc, char** argv) {
  if (argc < 3 || forbid(argv[1]) != 0) return 2;
  execvp(argv[2], argv + 2);
  return 127;
}
