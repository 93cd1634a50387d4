// Allocates and frees from 16 sites, each 12 frames deep, without frame pointers.
//
//   churn SIZE THREADS PAIRS    prints `pair`: a thread's seconds for one malloc + free
//   churn SIZE,FIRST ...        the same, after a block of FIRST bytes from 16 other sites
//   churn hot PASSES            uses blocks from one other site, which is worth planning
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "seconds.h"

#ifndef DEPTH
#define DEPTH 12
#endif

enum { SITES = 16, MAX_THREADS = 64 };
static size_t size;
static long pairs;

// Keeps a call from becoming a jump, and two functions from being merged.
#define KEEP_FRAME(tag) __asm__ volatile("" : : "r"(tag) : "memory")

#define SITE(n)                                         \
  __attribute__((noinline)) static void site##n(void) { \
    void* block = malloc(size);                         \
    if (!block) abort();                                \
    free(block);                                        \
    KEEP_FRAME(n);                                      \
  }
// clang-format off
SITE(0) SITE(1) SITE(2) SITE(3) SITE(4) SITE(5) SITE(6) SITE(7)
SITE(8) SITE(9) SITE(10) SITE(11) SITE(12) SITE(13) SITE(14) SITE(15)

static void (*const sites[SITES])(void) = {
    site0, site1, site2, site3, site4, site5, site6, site7,
    site8, site9, site10, site11, site12, site13, site14, site15};
// clang-format on

__attribute__((noinline)) static void descend(int frames, void (*site)(void)) {
  if (frames > 1) {
    descend(frames - 1, site);
  } else {
    site();
  }
  KEEP_FRAME(frames);
}

__attribute__((noinline)) static void* churn(void* elapsed) {
  const double start = seconds_now();
  // This function and the site are the other two frames.
  for (long pair = 0; pair < pairs; pair++) descend(DEPTH - 2, sites[pair % SITES]);
  *(double*)elapsed = seconds_now() - start;
  return NULL;
}

// One more frame makes these other sites.
static void* churn_elsewhere(void* elapsed) {
  churn(elapsed);
  KEEP_FRAME(0);
  return NULL;
}

// With a block of 8 KiB, the plan's size filter lets requests of that size through.
static void use_hot_blocks(long passes) {
  for (volatile size_t bytes = 16 << 20; bytes >= 8 << 10; bytes >>= 11) {
    const size_t length = bytes;
    volatile char* block = calloc(length, 1);
    if (!block) abort();
    for (size_t i = 0; i < passes * length / 64; i++) block[i * 64 * 1031 & (length - 1)]++;
    free((void*)block);
  }
}

int main(int argc, char** argv) {
  if (argc == 3 && strcmp(argv[1], "hot") == 0) {
    use_hot_blocks(atol(argv[2]));
    return 0;
  }
  if (argc != 4) return 2;
  if (strchr(argv[1], ',')) {
    pthread_t first;
    double ignored;
    size = atol(strchr(argv[1], ',') + 1);
    pairs = SITES;
    if (pthread_create(&first, NULL, churn_elsewhere, &ignored) != 0) return 1;
    pthread_join(first, NULL);
  }
  size = atol(argv[1]);
  const int count = atoi(argv[2]);
  pairs = atol(argv[3]);
  if (count < 1 || count > MAX_THREADS) return 2;

  pthread_t threads[MAX_THREADS];
  double elapsed[MAX_THREADS];
  for (int i = 0; i < count; i++) {
    if (pthread_create(&threads[i], NULL, churn, &elapsed[i]) != 0) return 1;
  }
  double total = 0;
  for (int i = 0; i < count; i++) {
    pthread_join(threads[i], NULL);
    total += elapsed[i];
  }
  if (pairs > 0) printf("pair=%.12f\n", total / count / (double)pairs);
}
