// build: -D_GNU_SOURCE -fno-builtin -pthread
// Uses memory from both sockets, and reports as JSON the share of each object on each node.
//
//   sockets SCENARIO
#include <linux/mempolicy.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../programs/corpus/corpus.h"

enum { PAGE = 4096, NODES = 5, HALF = 4 << 20, TURNS = 20, SMALL_BLOCKS = 100 };

static char* array;
static void* small[2][TURNS * SMALL_BLOCKS];
static pthread_barrier_t turn;

static void run_on(int cpu) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(cpu, &cpus);
  CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
}

static char* touch(char* start, size_t size) {
  CHECK(start != NULL && start != MAP_FAILED);
  for (size_t at = 0; at < size; at += PAGE) start[at] = 1;
  return start;
}

static void report_pages(const char* name, void** pages, size_t count) {
  static int nodes[4 * HALF / PAGE];
  double shares[NODES] = {0};
  CHECK(syscall(SYS_move_pages, 0, count, pages, NULL, nodes, 0) == 0);
  for (size_t i = 0; i < count; i++) {
    CHECK(nodes[i] >= 0 && nodes[i] < NODES);
    shares[nodes[i]] += 1.0 / (double)count;
  }
  printf("{\"%s\": [%g, %g, %g, %g, %g]}\n", name, shares[0], shares[1], shares[2], shares[3],
         shares[4]);
}

static void report(const char* name, uintptr_t start, size_t size) {
  static void* pages[4 * HALF / PAGE];
  for (size_t i = 0; i < size / PAGE; i++) pages[i] = (void*)(start + (i * PAGE));
  report_pages(name, pages, size / PAGE);
}

// In turns, so that the threads' small blocks would share pages if they shared a pool.
static void* work(void* argument) {
  const size_t cpu = (size_t)argument;
  run_on((int)cpu);
  touch(array + (cpu * HALF), HALF);
  for (int i = 0; i < TURNS * SMALL_BLOCKS; i++) {
    if (i % SMALL_BLOCKS == 0) pthread_barrier_wait(&turn);
    small[cpu][i] = touch(malloc(64), 1);
  }
  return NULL;
}

static void threads(void) {
  pthread_t other;
  array = malloc(2 * HALF);
  pthread_barrier_init(&turn, NULL, 2);
  CHECK(pthread_create(&other, NULL, work, (void*)1) == 0);
  work(NULL);
  pthread_join(other, NULL);
  report("half0", (uintptr_t)array, HALF);
  report("half1", (uintptr_t)array + HALF, HALF);
  report_pages("small0", small[0], TURNS * SMALL_BLOCKS);
  report_pages("small1", small[1], TURNS * SMALL_BLOCKS);
}

// CPU 0 makes pages of CPU 1 enter the tier, and then pushes them out. The budget is 16 MiB.
static void moves(void) {
  mallopt(M_MMAP_THRESHOLD, 2 * HALF);
  mallopt(M_TRIM_THRESHOLD, 8 * HALF);
  run_on(1);
  for (int i = 0; i < HALF / 3000; i++) small[0][i] = touch(malloc(3000), 3000);
  for (int i = 0; i < HALF / 3000; i++) free(small[0][i]);
  run_on(0);
  array = touch(malloc(HALF), HALF);
  const uintptr_t start = (uintptr_t)array;
  report("entered", start, HALF);
  free(array);
  array = touch(malloc(4 * HALF), 4 * HALF);
  report("left", start, HALF);
}

static void own_policies(void) {
  const unsigned long node_1 = 1 << 1;
  char* mapping = mmap(NULL, HALF, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(syscall(SYS_mbind, mapping, HALF, MPOL_BIND, &node_1, NODES + 1, 0) == 0);
  mapping = touch(mremap(touch(mapping, HALF), HALF, 2 * HALF, MREMAP_MAYMOVE), 2 * HALF);
  report("bound", (uintptr_t)mapping, 2 * HALF);
  report("before", (uintptr_t)touch(malloc(HALF), HALF), HALF);
  CHECK(syscall(SYS_set_mempolicy, MPOL_BIND, &node_1, NODES + 1) == 0);
  report("after", (uintptr_t)touch(malloc(HALF), HALF), HALF);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  run_on(0);
  if (strcmp(argv[1], "threads") == 0) threads();
  if (strcmp(argv[1], "moves") == 0) moves();
  if (strcmp(argv[1], "own") == 0) own_policies();
  if (strcmp(argv[1], "one") == 0) report("block", (uintptr_t)touch(malloc(HALF), HALF), HALF);
}
