// grow COUNT [free]: builds a list of small blocks from four sites, and prints the seconds for
// each. With `free`, it then frees them.
#include <stdio.h>
#include <stdlib.h>

#include "seconds.h"

static void* volatile head;

#define PUSH(size)               \
  do {                           \
    void** block = malloc(size); \
    if (!block) abort();         \
    *block = head;               \
    head = block;                \
  } while (0)

int main(int argc, char** argv) {
  const long count = argc >= 2 ? atol(argv[1]) : 0;
  unsigned state = 1;
  const double start = seconds_now();
  // In no order and of uneven sizes, so that the trace cannot be packed to nothing.
  for (long made = 0; made < count; made++) {
    state = state * 1664525 + 1013904223;
    switch (state >> 30) {
      case 0:
        PUSH(24);
        break;
      case 1:
        PUSH(64);
        break;
      case 2:
        PUSH(8 + (state >> 20) % 40);
        break;
      default:
        PUSH(8 + (state >> 20) % 200);
    }
  }
  if (count > 0) printf("block=%.12f\n", (seconds_now() - start) / (double)count);
  while (argc == 3 && head) {
    void** block = head;
    head = *block;
    free(block);
  }
}
