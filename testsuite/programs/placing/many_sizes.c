// build: -pthread
// Each of 64 threads holds one block of each of 48 sizes at the same moment: under 3 MiB in all.
#include <pthread.h>
#include <stdlib.h>

enum { threads = 64, sizes = 48 };

static pthread_barrier_t all_hold;

static void* hold(void* unused) {
  void* volatile blocks[sizes];
  for (size_t index = 0; index < sizes; index++) {
    blocks[index] = malloc(index < 16 ? 16 * (index + 1) : (8 + index % 8) << (3 + index / 8));
  }
  pthread_barrier_wait(&all_hold);
  for (size_t index = 0; index < sizes; index++) free(blocks[index]);
  return unused;
}

int main(void) {
  pthread_t all[threads];
  pthread_barrier_init(&all_hold, NULL, threads);
  for (int index = 0; index < threads; index++) pthread_create(&all[index], NULL, hold, NULL);
  for (int index = 0; index < threads; index++) pthread_join(all[index], NULL);
}
