// build: -pthread -D_GNU_SOURCE
// What testsuite/endurance runs: lasting and passing threads, forks, and blocks of every kind and
// size, some freed by another thread. Each lap has other sizes, but prints the same checksum of
// what it read back from its blocks.
//
//   workload THREADS STEPS PAUSE_US [JOURNAL CUE [reserve]]
//
// It runs laps until its input ends. With a journal, it notes there each completed allocation of
// 4 KiB or more, says "ready", waits for a line, runs a lap during which it says "cue" at step
// CUE, waits for the end of its input, and runs another. With `reserve` it needs no new address
// space once it is ready, so that a limit on that is felt only by the preloaded library.
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "corpus/corpus.h"

enum { page = 4096, slots = 24, most_threads = 64, stack_size = 128 << 10 };
enum { entry_size = 40, most_entries = 1 << 17 };

struct Block {
  unsigned char* start;
  size_t size;
  int is_mapped;
};

struct Worker {
  uint64_t sizes, values, checksum;  // the first two are states of generators
  struct Block blocks[slots];
};

static struct Journal {
  char entries[most_entries][entry_size];
  atomic_uint count;
}* journal;

static int steps, pause_us, cue = -1, reserves, is_last_lap;
static pid_t process;
static atomic_int steps_done;
static pthread_barrier_t lap_line;
static _Atomic(void*) passed_on;
static struct Worker workers[most_threads];
static _Alignas(page) char stacks[most_threads][2][stack_size];
static _Alignas(page) char room_for_heap[48 * MIB];

static uint64_t draw(uint64_t* state, uint64_t limit) {
  *state = (*state * 6364136223846793005U) + 1442695040888963407U;
  return (*state >> 33) % limit;
}

static void say(const char* line) { CHECK(write(STDOUT_FILENO, line, strlen(line)) > 0); }

// The mark comes last, so that a killed process leaves no half entry.
static void* noted(void* block, size_t size) {
  CHECK(block != NULL && block != MAP_FAILED);
  if (journal == NULL || size < page) return block;
  const unsigned index = journal->count++;
  CHECK(index < most_entries);
  snprintf(journal->entries[index] + 1, entry_size - 1, " %d %p %zu", process, block, size);
  __atomic_store_n(journal->entries[index], '+', __ATOMIC_RELEASE);
  return block;
}

static void read_back(struct Worker* worker, const struct Block* block) {
  if (block->start == NULL) return;
  CHECK(filled((char*)block->start, block->size, (char)block->start[0]));
  worker->checksum = (worker->checksum * 31) + block->start[0];
}

static void release(struct Block* block) {
  if (block->is_mapped) {
    CHECK(munmap(block->start, block->size) == 0);
  } else {
    free(atomic_exchange(&passed_on, block->start));
  }
  *block = (struct Block){};
}

static void renew(struct Worker* worker, struct Block* block) {
  const uint64_t kind = draw(&worker->sizes, 64);
  size_t size = page + draw(&worker->sizes, 32 << 10);
  read_back(worker, block);
  if (kind >= 8 || block->is_mapped) release(block);
  if (kind < 8) {
    size = 1 + draw(&worker->sizes, 16 << 10);
    const size_t kept = size < block->size ? size : block->size;
    const unsigned char value = kept > 0 ? block->start[0] : 0;
    block->start = noted(realloc(block->start, size), size);
    CHECK(kept == 0 || filled((char*)block->start, kept, (char)value));
  } else if (kind < 12) {
    block->start = noted(calloc(size, 1), size);
    CHECK(filled((char*)block->start, size, 0));
  } else if (kind < 14 && !reserves) {
    size -= size % page;
    block->is_mapped = 1;
    block->start =
        noted(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size);
  } else if (kind < 16) {
    block->start = noted(memalign(256, size), size);
  } else if (kind < 17) {
    size *= draw(&worker->sizes, 64) == 0 ? 80 : 8;
    block->start = noted(malloc(size), size);
  } else if (kind < 28) {
    block->start = noted(malloc(size), size);
  } else {
    size = 1 + draw(&worker->sizes, 600);
    block->start = noted(malloc(size), size);
  }
  block->size = size;
  memset(block->start, (int)draw(&worker->values, 256), size);
}

static void* renew_all(void* own) {
  struct Worker* const worker = own;
  for (int slot = 0; slot < slots; slot++) renew(worker, &worker->blocks[slot]);
  return NULL;
}

static pthread_t start_thread(void* (*routine)(void*), struct Worker* worker, int stack) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_size);
  if (reserves) pthread_attr_setstack(&attributes, stacks[worker - workers][stack], stack_size);
  pthread_t thread = 0;
  CHECK(pthread_create(&thread, &attributes, routine, worker) == 0);
  return thread;
}

// The child overwrites what it inherits, which its parent must not see.
static void fork_child(struct Worker* worker) {
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    process = getpid();
    for (const struct Block* block = worker->blocks; block < worker->blocks + slots; block++) {
      if (block->start != NULL) memset(block->start, ~block->start[0], block->size);
    }
    renew_all(worker);
    renew_all(worker);
    (draw(&worker->sizes, 2) == 0 ? exit : _exit)(2 + (int)(worker->checksum % 100));
  }
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) >= 2);
  worker->checksum += WEXITSTATUS(status);
}

static void* work(void* own) {
  struct Worker* const worker = own;
  const int number = (int)(worker - workers);
  for (int last = 0; !last;) {
    pthread_barrier_wait(&lap_line);
    last = is_last_lap;
    worker->values = worker->checksum = number;
    const int fork_at = (int)draw(&worker->values, steps);
    for (int step = 0; step < steps; step++) {
      renew(worker, &worker->blocks[draw(&worker->values, slots)]);
      if (steps_done++ == cue) say("cue\n");
      if (step == fork_at) fork_child(worker);
      if (step % 100 == 50) CHECK(pthread_join(start_thread(renew_all, worker, 1), NULL) == 0);
      if (step % 16 == 0) usleep(pause_us);
    }
    for (int slot = 0; slot < slots; slot++) {
      read_back(worker, &worker->blocks[slot]);
      release(&worker->blocks[slot]);
    }
    pthread_barrier_wait(&lap_line);
  }
  return NULL;
}

// Meanwhile this thread makes more events than its buffer holds.
static void run_lap(int threads) {
  pthread_barrier_wait(&lap_line);
  for (size_t count = 0; count < 6000; count++) {
    free(noted(malloc(page + count), page + count));
    if (count % 500 == 0) usleep(pause_us);
  }
  pthread_barrier_wait(&lap_line);
  // Or the free memory that glibc keeps would creep up, and look like a leak.
  if (!reserves) malloc_trim(0);
  uint64_t checksum = 0;
  for (int number = 0; number < threads; number++) checksum ^= workers[number].checksum;
  char line[32];
  snprintf(line, sizeof line, "%lx\n", checksum);
  say(line);
}

// The mapping holds the lock until the last process of the family has ended.
static void open_journal(const char* path) {
  const int file = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
  CHECK(file >= 0 && flock(file, LOCK_EX) == 0 && ftruncate(file, sizeof *journal) == 0);
  journal = mmap(NULL, sizeof *journal, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  CHECK(journal != MAP_FAILED && close(file) == 0);
}

// The room is a static, so it was ours before any library started.
static void reserve_heap(void) {
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  CHECK(syscall(SYS_munmap, room_for_heap, sizeof room_for_heap) == 0);
  free(noted(malloc(sizeof room_for_heap - sizeof *journal - MIB), 0));
}

int main(int argc, char** argv) {
  CHECK(argc == 4 || argc == 6 || argc == 7);
  const int threads = atoi(argv[1]);
  CHECK(threads <= most_threads);
  steps = atoi(argv[2]);
  pause_us = atoi(argv[3]);
  process = getpid();
  reserves = argc == 7;
  // Left to itself, glibc raises this and then keeps ever more free memory, like a leak.
  mallopt(M_MMAP_THRESHOLD, 256 << 10);
  if (reserves) reserve_heap();
  if (argc > 4) open_journal(argv[4]);
  pthread_barrier_init(&lap_line, NULL, threads + 1);
  pthread_t lasting[most_threads];
  for (int number = 0; number < threads; number++) {
    workers[number].sizes = (argc > 4 ? atoi(argv[5]) * most_threads : 0) + number;
    lasting[number] = start_thread(work, &workers[number], 0);
  }
  if (journal != NULL) {
    char letter = 0;
    cue = atoi(argv[5]);
    say("ready\n");
    CHECK(read(STDIN_FILENO, &letter, 1) == 1);
    run_lap(threads);
    CHECK(read(STDIN_FILENO, &letter, 1) == 0);
  } else {
    for (struct pollfd input = {STDIN_FILENO, POLLIN, 0}; poll(&input, 1, 0) == 0;)
      run_lap(threads);
  }
  is_last_lap = 1;
  run_lap(threads);
  for (int number = 0; number < threads; number++) pthread_join(lasting[number], NULL);
}
