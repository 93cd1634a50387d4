// build: -D_GNU_SOURCE -fno-builtin -pthread
// Does to large blocks what would show that they lie in files, and prints how many KiB of a block
// did, before and after.
//
//   filed SCENARIO
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../corpus/corpus.h"

enum { PAGE = 4096, SIZE = 4 << 20 };

static char* block;
static atomic_bool done;

static void report(const char* when) {
  size_t bytes = 0;
  FILE* const maps = fopen("/proc/self/maps", "r");
  for (char line[4400]; fgets(line, sizeof line, maps) != NULL;) {
    char* rest = NULL;
    const uintptr_t begin = strtoul(line, &rest, 16);
    const uintptr_t end = strtoul(rest + 1, &rest, 16);
    if (begin - (uintptr_t)block < SIZE && strncmp(rest, " rw-s", 5) == 0) bytes += end - begin;
  }
  fclose(maps);
  printf("%s %zu\n", when, bytes / 1024);
  fflush(stdout);
}

static int status_of(pid_t child) {
  int status = 0;
  CHECK(child > 0 && waitpid(child, &status, 0) == child);
  return status;
}

static int be_child(void* unused) {
  CHECK(unused == NULL && filled(block, SIZE, 'p'));
  memset(block, 'c', SIZE);
  _exit(0);
}

static void fork_with(pid_t (*split)(void)) {
  const pid_t child = split();
  if (child == 0) be_child(NULL);
  CHECK(status_of(child) == 0 && filled(block, SIZE, 'p'));
}

static pid_t by_clone(void) {
  static char stack[1 << 16];
  return clone(be_child, stack + sizeof stack, SIGCHLD, NULL);
}

static pid_t by_system_call(void) {
  return (pid_t)syscall(SYS_clone, SIGCHLD, NULL, NULL, NULL, NULL);
}

// Containers may forbid it.
static pid_t by_clone3(void) {
  CHECK(syscall(SYS_clone3, 8L, sizeof(struct clone_args)) == -1);
  struct clone_args arguments = {.exit_signal = SIGCHLD};
  const pid_t child = (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
  return child >= 0 ? child : by_system_call();
}

// Each page holds the number of the round, so at any moment they fall by at most one along it.
static void* count_rounds(void* unused) {
  for (long round = 1; !done; round++) {
    for (size_t at = 0; at < SIZE; at += PAGE) {
      atomic_long* const counter = (atomic_long*)(block + at);
      CHECK(atomic_exchange(counter, round) == round - 1);
    }
  }
  return unused;
}

static void fork_while_another_thread_writes(void) {
  for (int trial = 0; trial < 8; trial++) {
    free(block);
    block = calloc(1, SIZE);
    done = 0;
    pthread_t writer;
    CHECK(pthread_create(&writer, NULL, count_rounds, NULL) == 0);
    while (*(atomic_long*)block < 3) sched_yield();
    const pid_t child = fork();
    if (child == 0) {
      const long first = *(long*)block;
      for (size_t at = PAGE; at < SIZE; at += PAGE) {
        const long round = *(long*)(block + at);
        CHECK(round >= first - 1 && round <= *(long*)(block + at - PAGE));
      }
      _exit(0);
    }
    CHECK(status_of(child) == 0);
    done = 1;
    pthread_join(writer, NULL);
  }
}

static void* end_at_once(void* unused) { return unused; }

// Once a program has had a second thread, what it writes after a fork leaves the file.
static void rewrite_after_fork(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, end_at_once, NULL) == 0 && pthread_join(thread, NULL) == 0);
  const pid_t child = fork();
  if (child == 0) _exit(0);
  CHECK(status_of(child) == 0);
  memset(block, 'r', SIZE);
}

static void spawn(void) {
  pid_t child = 0;
  CHECK(posix_spawnp(&child, "true", NULL, NULL, (char*[]){"true", NULL}, NULL) == 0);
  CHECK(status_of(child) == 0);
}

static void discard_and_protect(void) {
  CHECK(madvise(block + PAGE, PAGE, MADV_DONTNEED) == 0 && filled(block + PAGE, PAGE, 0));
  memset(block + PAGE, 'p', PAGE);
  CHECK(mprotect(block, PAGE, PROT_READ) == 0 && filled(block, SIZE, 'p'));
  const pid_t child = fork();
  if (child == 0) _exit(!filled(block, SIZE, 'p'));
  const int zeros = open("/dev/zero", O_RDONLY);
  CHECK(status_of(child) == 0 && read(zeros, block, 1) == -1);
}

static void fork_and_wait(void) {
  const pid_t child = fork();
  if (child == 0) _exit(0);
  CHECK(status_of(child) == 0);
}

static void replace_pages(void) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
  char* const hole = block + PAGE;
  char* const target = hole + PAGE;
  char* const other = memset(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, flags, -1, 0), 'o', PAGE);
  CHECK(mremap(other, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target);
  memset(mmap(block, PAGE, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1, 0), 'm', PAGE);
  CHECK(munmap(hole, PAGE) == 0);
  CHECK(syscall(SYS_mmap, hole, PAGE, PROT_READ, flags | MAP_FIXED, -1, 0L) == (long)hole);
  fork_and_wait();
  CHECK(filled(block, PAGE, 'm') && filled(hole, PAGE, 0) && filled(target, PAGE, 'o'));
}

static void discard_and_shrink_without_address_space(void) {
  struct rlimit usual;
  CHECK(getrlimit(RLIMIT_AS, &usual) == 0 && madvise(block, PAGE, MADV_DONTNEED) == 0);
  memset(block, 'p', PAGE);
  CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){0, usual.rlim_max}) == 0);
  CHECK(madvise(block, MIB, MADV_DONTNEED) == 0 && filled(block, MIB, 0));
  block = realloc(block, MIB + 1);
  CHECK(block != NULL && block[MIB] == 'p' && setrlimit(RLIMIT_AS, &usual) == 0);
}

// A child halves its share.
static void share_the_budget(void) {
  const pid_t child = fork();
  if (child == 0) _exit(raise(SIGSTOP));
  CHECK(waitpid(child, NULL, WUNTRACED) == child);
  block = memset(aligned_alloc(PAGE, SIZE), 'p', SIZE);
  CHECK(kill(child, SIGCONT) == 0 && status_of(child) == 0);
}

// More holes than a process may have mappings for.
static void discard_every_other_page(void) {
  const size_t size = (size_t)70000 * PAGE;
  char* const sieve = aligned_alloc(PAGE, size);
  for (size_t at = 0; at < size; at += (size_t)2 * PAGE) {
    if (at % (1000 * PAGE) == 0) sieve[at] = sieve[at + PAGE] = 1;
    CHECK(madvise(sieve + at, PAGE, MADV_DONTNEED) == 0);
  }
  for (size_t at = 0; at < size; at += (size_t)1000 * PAGE) CHECK(!sieve[at] && sieve[at + PAGE]);
}

static void grow(void) {
  int moves = 0;
  for (size_t size = SIZE; size < 2 * SIZE; size += PAGE) {
    const uintptr_t old = (uintptr_t)block;
    block = realloc(block, size + PAGE);
    moves += (uintptr_t)block != old;
    memset(block + size, 'p', PAGE);
  }
  CHECK(moves < 10 && filled(block, 2 * SIZE, 'p'));
}

// The disk holds 16 MiB.
static void fill_the_disk(void) {
  for (int i = 0; i < 8; i++) memset(malloc(SIZE), 'o', SIZE);
  fork_with(fork);
  memset(block, 'p', SIZE);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  const int free_descriptor = dup(0);
  close(free_descriptor);
  block = memset(aligned_alloc(PAGE, SIZE), 'p', SIZE);
  CHECK(dup(0) == free_descriptor);
  report("before");
  if (strcmp(argv[1], "fork") == 0) fork_with(fork);
  if (strcmp(argv[1], "_Fork") == 0) fork_with(_Fork);
  if (strcmp(argv[1], "clone") == 0) fork_with(by_clone);
  if (strcmp(argv[1], "syscall") == 0) fork_with(by_system_call);
  if (strcmp(argv[1], "clone3") == 0) fork_with(by_clone3);
  if (strcmp(argv[1], "threads") == 0) fork_while_another_thread_writes();
  if (strcmp(argv[1], "rewrite") == 0) rewrite_after_fork();
  if (strcmp(argv[1], "spawn") == 0) spawn();
  if (strcmp(argv[1], "advise") == 0) discard_and_protect();
  if (strcmp(argv[1], "replace") == 0) replace_pages();
  if (strcmp(argv[1], "tight") == 0) discard_and_shrink_without_address_space();
  if (strcmp(argv[1], "share") == 0) share_the_budget();
  if (strcmp(argv[1], "holes") == 0) discard_every_other_page();
  if (strcmp(argv[1], "grow") == 0) grow();
  if (strcmp(argv[1], "fill") == 0) fill_the_disk();
  if (strcmp(argv[1], "die") == 0) raise(SIGKILL);
  report("after");
}
