// build: -D_GNU_SOURCE -fno-builtin -pthread -ldl
// small SCENE [PLUGIN]: uses blocks under 4 KiB, and prints as JSON what became of them.
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../corpus/corpus.h"

#if defined PLUGIN

#ifdef PRIVATE
void __libc_free(void* block);
#define free __libc_free
#endif

void consume(char* block) {
  block = realloc(block, 100);
  CHECK(block && block[0] == 7);
  free(block);
}

#else

#ifdef WEAK
__attribute__((weak)) void sdallocx(void* block, size_t size, int flags);
void release(void* block, size_t size) { sdallocx(block, size, 0); }
#endif

// glibc's sizes are odd multiples of 8.
static int is_packed(void* block) { return malloc_usable_size(block) % 16 == 0; }

static long status_kib(const char* path, const char* label) {
  static char line[256];
  long kib = -1;
  FILE* file = fopen(path, "r");
  while (fgets(line, sizeof line, file)) {
    if (strncmp(line, label, strlen(label)) == 0) kib = atol(line + strlen(label));
  }
  fclose(file);
  return kib;
}

enum { COUNT = 500000 };
static char* blocks[COUNT];

static long fill(size_t count, size_t size) {
  long packed = 0;
  for (size_t i = 0; i < count; i++) {
    CHECK(blocks[i] = malloc(size));
    blocks[i][0] = 7;
    packed += is_packed(blocks[i]) ? (long)size : 0;
  }
  return packed / 1024;
}

static void free_scattered(void) {
  for (size_t i = 0; i < COUNT; i++) free(blocks[i * 7919 % COUNT]);
}

// Twice the budget, in one size and then in another.
static void refill(void) {
  const long first = fill(COUNT, 64);
  const long huge = status_kib("/proc/self/smaps_rollup", "AnonHugePages:");
  const long full = status_kib("/proc/self/smaps_rollup", "Rss:");
  free_scattered();
  const long returned = full - status_kib("/proc/self/smaps_rollup", "Rss:");
  printf("{\"first\": %ld, \"huge\": %ld, \"returned\": %ld, \"second\": %ld}\n", first, huge,
         returned, fill(COUNT, 80));
}

enum { SLOTS = 1024 };
static char* _Atomic slots[SLOTS];

// A block holds its size, and then one byte over and over.
static size_t check(const char* block) {
  const size_t size = *(const size_t*)block;
  CHECK(size <= malloc_usable_size((void*)block) && filled(block + 8, size - 8, (char)size));
  return size;
}

static char* make(unsigned* seed, char* old) {
  const size_t size = 9 + (rand_r(seed) % (rand_r(seed) % 8 ? 300 : 6000));
  const size_t kept = old ? check(old) : 0, alignment = 8U << rand_r(seed) % 10;
  char* block = NULL;
  errno = EDOM;
  if (old && size % 2) {
    CHECK(block = realloc(old, size));
    CHECK(filled(block + 8, (size < kept ? size : kept) - 8, (char)kept));
  } else if (free(old), size % 4) {
    CHECK((block = calloc(size, 1)) && filled(block, size, 0));
  } else {
    CHECK((block = memalign(alignment, size)) && (uintptr_t)block % alignment == 0);
  }
  CHECK(errno == EDOM && (uintptr_t)block % 16 == 0);
  memset(block, (char)size, malloc_usable_size(block));
  *(size_t*)block = size;
  return block;
}

static void* trade(void* argument) {
  unsigned seed = (uintptr_t)argument;
  for (int step = 0; step < 3000; step++) {
    char* const block = make(&seed, atomic_exchange(&slots[rand_r(&seed) % SLOTS], NULL));
    free(atomic_exchange(&slots[rand_r(&seed) % SLOTS], block));
  }
  return NULL;
}

// Threads come and go, with each other's blocks, and the process forks meanwhile.
static void threads(void) {
  for (uintptr_t round = 0; round < 20; round++) {
    pthread_t traders[3];
    for (uintptr_t i = 0; i < 3; i++) {
      CHECK(pthread_create(&traders[i], NULL, trade, (void*)((3 * round) + i)) == 0);
    }
    if (fork() == 0) _exit(trade(NULL) != NULL);
    int status = 1;
    CHECK(wait(&status) > 0 && status == 0);
    for (int i = 0; i < 3; i++) pthread_join(traders[i], NULL);
  }
  for (int i = 0; i < SLOTS; i++) free(slots[i]);
  printf("{\"packed\": %ld}\n", fill(COUNT, 64));
}

static volatile sig_atomic_t handled;
static void free_another(int signal) {
  (void)signal;
  if (handled < 2000) free(blocks[handled++]);
}

// All blocks are packed, so the C library's allocator is never interrupted.
static void signals(void) {
  const long packed = fill(2000, 64);
  signal(SIGALRM, free_another);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
  while (handled < 2000) {
    size_t* held[100];
    for (size_t i = 0; i < 100; i++) *(held[i] = malloc(64)) = i;
    for (size_t i = 0; i < 100; i++) {
      CHECK(*held[i] == i);
      free(held[i]);
    }
  }
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
  printf("{\"packed\": %ld}\n", packed);
}

// Hands blocks to code that was not there when they were allocated.
static void late(const char* path, int flags, const char* function) {
  const long before = fill(1024, 64);
  void* const library = dlopen(path, RTLD_NOW | flags);
  CHECK(library && dlopen(path, RTLD_NOW | flags));
  void (*const consume)(char*) = (void (*)(char*))dlsym(library, function);
  for (int i = 0; i < 1024; i++) consume(blocks[i]);
  printf("{\"before\": %ld, \"after\": %ld}\n", before, fill(1024, 64));
}

int main(int argc, char** argv) {
  CHECK(argc >= 2);
  if (strcmp(argv[1], "refill") == 0) refill();
  if (strcmp(argv[1], "threads") == 0) threads();
  if (strcmp(argv[1], "signals") == 0) signals();
  if (strcmp(argv[1], "deepbind") == 0) late(argv[2], RTLD_DEEPBIND, "consume");
  if (strcmp(argv[1], "plugin") == 0) late(argv[2], 0, "consume");
  if (strcmp(argv[1], "libc") == 0) late("libc.so.6", 0, "free");
  if (strcmp(argv[1], "late") == 0) {
    const long first = fill(1024, 64);
    printf("[%ld, %ld]\n", first, fill(65536, 128));
  }
  if (strcmp(argv[1], "shrinking") == 0) {
    fill(1, 4 * MIB);
    fill(100, 64 << 10);
  }
  if (strcmp(argv[1], "sizes") == 0) {
    const long first = fill(1024, 64);
    printf("[%ld, %ld]\n", first, fill(1024, 128));
  }
}

#endif
