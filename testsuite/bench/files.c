// Times what a tier of files makes dearer: a fork beside 256 MiB, and a block of 64 KiB.
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { LARGE = 256 << 20, SMALL = 64 << 10, BLOCKS = 1000 };

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return ((double)now.tv_sec * 1e3) + ((double)now.tv_nsec / 1e6);
}

static char* written(size_t size) {
  char* const block = malloc(size);
  if (block == NULL) err(1, "malloc");
  return memset(block, 1, size);
}

int main(void) {
  const double start = milliseconds();
  for (int i = 0; i < BLOCKS; i++) free(written(SMALL));
  const double churned = milliseconds();
  char* const data = written(LARGE);
  const double filled = milliseconds();
  const pid_t child = fork();
  if (child == 0) _exit(0);
  const double forked = milliseconds();
  if (waitpid(child, NULL, 0) < 0) err(1, "fork");
  free(data);
  printf("64 KiB block %.1f us, first write of 256 MiB %.0f ms, fork %.1f ms\n",
         (churned - start) * 1e3 / BLOCKS, filled - churned, forked - filled);
}
