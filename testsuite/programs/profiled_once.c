// Reads the later of two arrays at random: long enough for samples if it is traced, else not at
// all.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LINES = (8 << 20) / 64 };

int main(void) {
  volatile unsigned char* cold = calloc(3 * LINES, 64);
  volatile unsigned char* hot = calloc(LINES, 64);
  size_t line = cold[0];
  while (getenv("TIERWISE_RUN") != NULL && clock() < CLOCKS_PER_SEC / 2) {
    for (int i = 0; i < 100000; i++) line = (line * 4093 + 1 + hot[line * 64]++) % LINES;
  }
  free((void*)cold);
  free((void*)hot);
  puts("Rate: 1");
}
