// build: -D_GNU_SOURCE -fno-builtin
// workers COUNT MIB ENDING: each of COUNT workers fills a block. When all have, they print, as
// JSON, how many MiB of it are on node 1. With a COUNT of 0, the process is its own worker.
//
// ENDING is `exit`, `free` (the block first), or `stop` (until it is killed or continued). With
// `inherit`, the block is the parent's, which has filled it too. With `crowded`, no descriptor is
// left for anything else.
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../corpus/corpus.h"

static char* fill(char* block, size_t size) {
  CHECK(block);
  for (size_t at = 0; at < size; at += 4096) block[at] = 1;
  return block;
}

static void report(char* block, size_t size) {
  size_t found = 0;
  for (size_t at = 0; at < size; at += MIB / 8) {
    void* page = block + at;
    int node = -1;
    syscall(SYS_move_pages, 0, 1, &page, NULL, &node, 0);
    found += node == 1;
  }
  dprintf(STDOUT_FILENO, "%g\n", (double)found / 8);
}

// Returns when every process has come to it.
static void meet(const int ends[2]) {
  char nothing;
  close(ends[1]);
  CHECK(read(ends[0], &nothing, 1) == 0);
}

int main(int argc, char** argv) {
  CHECK(argc == 4);
  const int count = atoi(argv[1]);
  const size_t size = strtoul(argv[2], NULL, 10) * MIB;
  const int inherits = strcmp(argv[3], "inherit") == 0;
  char* block = inherits ? fill(malloc(size), size) : NULL;
  int started[2], filled[2];
  CHECK(pipe(started) == 0 && pipe(filled) == 0);
  if (strcmp(argv[3], "crowded") == 0) CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}) == 0);
  int is_worker = count == 0;
  for (int made = 0; made < count && !is_worker; made++) is_worker = fork() == 0;
  meet(started);
  if (is_worker) block = fill(inherits ? block : malloc(size), size);
  meet(filled);
  if (block) report(block, size);
  if (strcmp(argv[3], "stop") == 0) raise(SIGSTOP);
  if (strcmp(argv[3], "free") == 0) free(block);
  if (is_worker && count != 0) _exit(0);
  for (int status; wait(&status) > 0;) CHECK(status == 0);
}
