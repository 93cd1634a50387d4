// Loops of each kind that is counted in a way of its own.
#include <stdint.h>
#include <stdio.h>

#define APART __attribute__((noinline))

uint32_t cube[16][24][40];
uint32_t row[4096];
struct Link {
  struct Link* next;
} links[100];

APART void fixed(void) {
  for (int i = 0; i < 16; ++i)
    for (int j = 0; j < 24; ++j)
      for (int k = 0; k < 37; ++k) cube[i][j][k] = (cube[i][j][k] * 3) + k;
}

APART void nested(long planes, long rows, long columns) {
  for (long i = 0; i < planes; ++i)
    for (long j = 0; j < rows; ++j)
      for (long k = 0; k < columns; ++k) row[i] = (row[i] * 3) + cube[i][j][k];
}

APART void triangle(int size) {
  for (int i = 0; i < size; ++i)
    for (int j = i; j > 0; j -= 3) row[j] += row[i];
}

APART void wrapping(uint8_t start) {
  uint8_t at = start;
  do row[at] = (row[at] * 7) + at;
  while (++at != start);
}

APART const uint32_t* search(const uint32_t* at, const uint32_t* end, uint32_t wanted) {
  for (; at != end; ++at) {
    if (*at % 64 == wanted) break;
    if (*at % 3 == 0) ++cube[0][0][*at % 40];
  }
  return at;
}

APART int chase(const struct Link* link) {
  int length = 0;
  for (; link != NULL; link = link->next) length = (length * 3) % 1001 + 1;
  return length;
}

// Inner loops that go on where they stopped, in outer ones with ways out before and after them.
APART long merge(const uint32_t* sorted, long rounds, long size) {
  long found = 0;
  for (long round = 0; round < rounds; ++round) {
    const uint32_t* at = sorted + round;
    for (long index = 0; index < size; ++index) {
      if (row[index] % 29 == 28) break;
      while (*at < index * 7) ++at;
      if (*at % 31 == round + 9) break;
      found += *at;
    }
  }
  return found;
}

APART void partition(uint32_t* keys, long rounds, long size) {
  for (long round = 0; round < rounds; ++round, keys += size) {
    const uint32_t pivot = keys[size / 2];
    for (uint32_t *low = keys - 1, *high = keys + size;;) {
      while (*++low < pivot) continue;
      while (*--high > pivot) continue;
      if (low >= high) break;
      const uint32_t kept = *low;
      *low = *high;
      *high = kept;
    }
  }
}

int main(void) {
  static uint32_t sorted[200];
  for (int at = 0; at < 200; ++at) sorted[at] = at * 3;
  for (int at = 0; at < 99; ++at) links[at].next = &links[at + 1];
  long sum = 0;
  for (int size = 0; size <= 16; ++size) {
#pragma begin_inst counted
    fixed();
    nested(size, (size * 7) % 24, (size * 5) % 41);
    triangle(size * 9);
    wrapping(size);
#pragma end_inst
#pragma begin_inst searching
    sum += search(row, row + (size * 20L), size) - row;
    sum += chase(&links[size]);
#pragma end_inst
#pragma begin_inst cursors
    sum += merge(sorted, size, size * 3L);
    partition(row, size, size + 1);
#pragma end_inst
  }
  printf("%ld %u\n", sum, row[3]);
}
