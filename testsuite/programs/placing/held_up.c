// build: -D_GNU_SOURCE -fno-builtin -pthread -rdynamic
// Uses its memory while another thread is held up inside libplace.so, with its lock. Needs
// TIERWISE_STATS, as that thread is caught when it renames the statistics.
//
//   held_up unmap|remap|discard
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../corpus/corpus.h"

enum { PAGE = 4096, SIZE = 4 << 20, WRITABLE = PROT_READ | PROT_WRITE };
enum { PLAIN = MAP_PRIVATE | MAP_ANONYMOUS };

static _Thread_local volatile int is_to_stop;
static sem_t stopped, resumed;
static pthread_t holder;
static int patience = 60;  // seconds

int rename(const char* from, const char* to) {
  if (is_to_stop) {
    is_to_stop = 0;
    sem_post(&stopped);
    sem_timedwait(&resumed, &(struct timespec){.tv_sec = time(NULL) + patience});
  }
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

static void* hold(void* unused) {
  is_to_stop = 1;
  for (int count = 0; count < 10000 && is_to_stop; count++) free(malloc(MIB));
  CHECK(!is_to_stop);
  return unused;
}

static void hold_up(void) {
  CHECK(sem_init(&stopped, 0, 0) == 0 && sem_init(&resumed, 0, 0) == 0);
  CHECK(pthread_create(&holder, NULL, hold, NULL) == 0 && sem_wait(&stopped) == 0);
}

static void resume(void) { CHECK(sem_post(&resumed) == 0 && pthread_join(holder, NULL) == 0); }

static void print_flags(const char* page) {
  FILE* const maps = fopen("/proc/self/smaps", "r");
  int is_inside = 0;
  for (char line[4400]; fgets(line, sizeof line, maps) != NULL;) {
    char* rest = NULL;
    const uintptr_t begin = strtoul(line, &rest, 16);
    if (*rest == '-') is_inside = (uintptr_t)page - begin < strtoul(rest + 1, NULL, 16) - begin;
    if (is_inside && strncmp(line, "VmFlags:", 8) == 0) fputs(line, stdout);
  }
  fclose(maps);
}

// The addresses then get a mapping that no hook sees, and a better site needs all the budget.
static void replace_mapping(int remaps) {
  char* const pages = mmap(NULL, SIZE, WRITABLE, PLAIN, -1, 0);
  const long target = syscall(SYS_mmap, NULL, SIZE, WRITABLE, PLAIN, -1, 0L);
  print_flags(pages);
  hold_up();
  CHECK(remaps ? (long)mremap(pages, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target
               : munmap(pages, SIZE) == 0);
  CHECK(syscall(SYS_mmap, pages, SIZE, WRITABLE, PLAIN | MAP_FIXED, -1, 0L) == (long)pages);
  resume();
  free(malloc(16 * MIB));
  print_flags(pages);
}

static void discard_page(void) {
  char* const block = memset(aligned_alloc(PAGE, SIZE), 'p', SIZE);
  patience = 2;
  hold_up();
  CHECK(madvise(block + MIB, PAGE, MADV_DONTNEED) == 0 && filled(block + MIB, PAGE, 0));
  resume();
  free(block);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  if (strcmp(argv[1], "discard") == 0) {
    discard_page();
  } else {
    replace_mapping(strcmp(argv[1], "remap") == 0);
  }
}
