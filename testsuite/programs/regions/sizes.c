// Accesses that are no plain loads and stores.
#include <stdint.h>
#include <string.h>

struct Large {
  long values[100];
} large;
char source[2000], target[2000];
uint16_t small;
uint32_t medium;
uint64_t wide;
int on_heap[100];

__attribute__((noinline)) long take(struct Large copy, int at) { return copy.values[at]; }

__attribute__((noinline)) int sum(const volatile int* values) {
  int total = 0;
  for (int at = 0; at < 100; ++at) total += values[at];
  return total;
}

int main(int argc, char** argv) {
  const size_t size = 1000UL * argc;
  int on_stack[100] = {0};
  long total = argv == NULL;
#pragma begin_inst memcpy
  memcpy(target, source, size);
#pragma end_inst
#pragma begin_inst memmove
  memmove(target + 1, target, size - 1);
#pragma end_inst
#pragma begin_inst memset
  memset(target, 1, size);
#pragma end_inst
#pragma begin_inst atomics
  __atomic_fetch_add(&small, 1, __ATOMIC_RELAXED);
  __sync_bool_compare_and_swap(&wide, 0, 1);
  __atomic_store_n(&medium, 1, __ATOMIC_SEQ_CST);
#pragma end_inst
#pragma begin_inst by_value
  total += take(large, argc);
#pragma end_inst
#pragma begin_inst stack
  total += sum(on_stack) + sum(on_heap);
#pragma end_inst
  int* volatile hidden = on_stack;
#pragma begin_inst hidden
  total += *hidden;
#pragma end_inst
  return total != 0;
}
