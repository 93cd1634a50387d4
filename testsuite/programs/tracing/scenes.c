// build: -D_GNU_SOURCE -fno-builtin -pthread
// Plays the scene that its argument names. Sizes tell the scenes' blocks from the C library's.
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void* volatile kept;

static void every_function(void) {
  volatile size_t impossible = SIZE_MAX / 2;
  void* aligned;
  free(malloc(5001));
  free(calloc(2, 2501));
  kept = realloc(NULL, 5003);
  kept = reallocarray(kept, 2, 2502);
  if (realloc(kept, impossible) != NULL || posix_memalign(&aligned, 64, 5005) != 0) abort();
  free(aligned_alloc(2, 5006));
  free(memalign(256, 5007));
  free(valloc(5008));
  free(pvalloc(5009));
}

static void churn(size_t size, int count) {
  for (int i = 0; i < count; i++) free(malloc(size));
}

static void killed(void) {
  churn(5001, 30000);
  raise(SIGKILL);
}

static void churn_then_grow(void) {
  for (int i = 0; i < 110000; i++) {
    kept = malloc(77);
    if (i < 100000) free(kept);
  }
}

static void* _Atomic exchanged;

static void* pass_blocks(void* unused) {
  for (int i = 0; i < 30000; i++) free(atomic_exchange(&exchanged, malloc(5001)));
  return unused;
}

static pthread_barrier_t everyone;

static void* allocate_and_meet(void* unused) {
  kept = malloc(5001);
  pthread_barrier_wait(&everyone);
  return unused;
}

// Works until the daemon has had ample time to find the thread, however busy the machine is.
static void* only_compute(void* unused) {
  printf("%d\n", gettid());
  for (struct timespec used = {0}; used.tv_nsec < 300000000 && used.tv_sec == 0;) {
    for (volatile int i = 0; i < 1000000; i++) {
    }
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  }
  return unused;
}

static void run_threads(int count, void* (*routine)(void*)) {
  pthread_t threads[40];
  pthread_barrier_init(&everyone, NULL, count);
  for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, routine, NULL);
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

static void passing_threads(void) { run_threads(3, pass_blocks); }
static void computing_threads(void) { run_threads(2, only_compute); }

static void many_threads(void) {
  for (int wave = 0; wave < 3; wave++) run_threads(40, allocate_and_meet);
}

static void* free_when_told(void* unused) {
  pthread_barrier_wait(&everyone);
  free(kept);
  return unused;
}

// The last small block is thinned and freed elsewhere, and a large one gets its address.
static void large_after_thinned(void) {
  pthread_t thread;
  pthread_barrier_init(&everyone, NULL, 2);
  pthread_create(&thread, NULL, free_when_told, NULL);
  for (volatile int i = 0; i < 100; i++) {
    kept = malloc(2000);
    if (i < 99) free(kept);
  }
  pthread_barrier_wait(&everyone);
  pthread_join(thread, NULL);
  void* large = malloc(100000);
  if (large != kept) abort();
  free(large);
}

static void allocate_in_handler(void) { kept = malloc(5009); }

static void family(void) {
  kept = malloc(5001);
  pthread_atfork(NULL, NULL, allocate_in_handler);
  if (fork() == 0) {
    kept = malloc(5002);
    if (chdir("/") == 0) execl("/proc/self/exe", "scenes", "killed", NULL);
    abort();
  }
  wait(NULL);
  if (_Fork() == 0) {
    kept = malloc(5003);
    _exit(0);
  }
  wait(NULL);
  kept = malloc(5004);
}

// Says when it has started, and goes on at the end of its input.
static void paused(void) {
  puts("ready");
  fflush(stdout);
  getchar();
  churn(5001, 100000);
  puts("done");
}

static void* last_for_ever(void* unused) {
  pthread_barrier_wait(&everyone);
  for (;;) pause();
  return unused;
}

static void* end_at_once(void* unused) { return unused; }

// Ends by printing its mappings.
static void lasting_and_passing_threads(void) {
  pthread_t thread;
  pthread_barrier_init(&everyone, NULL, 65);
  for (int i = 0; i < 64; i++) pthread_create(&thread, NULL, last_for_ever, NULL);
  pthread_barrier_wait(&everyone);
  for (int i = 0; i < 1500; i++) {
    pthread_create(&thread, NULL, end_at_once, NULL);
    pthread_join(thread, NULL);
  }
  FILE* maps = fopen("/proc/self/maps", "r");
  for (int letter; (letter = getc(maps)) != EOF;) putchar(letter);
}

// Three children, each with a child.
static void forks_without_descriptors(void) {
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
  for (int i = 0; i < 3; i++) {
    if (fork() == 0) {
      if (fork() != 0) wait(NULL);
      _exit(0);
    }
    wait(NULL);
  }
}

#define SCENE(name) {#name, name}

int main(int argc, char** argv) {
  const struct {
    const char* name;
    void (*play)(void);
  } scenes[] = {SCENE(every_function),
                SCENE(killed),
                SCENE(churn_then_grow),
                SCENE(passing_threads),
                SCENE(computing_threads),
                SCENE(many_threads),
                SCENE(family),
                SCENE(paused),
                SCENE(lasting_and_passing_threads),
                SCENE(forks_without_descriptors),
                SCENE(large_after_thinned)};
  for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++) {
    if (strcmp(argv[1], scenes[i].name) != 0) continue;
    scenes[i].play();
    return 0;
  }
  return 2;
}
