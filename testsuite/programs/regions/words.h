// Reads that no optimiser can change, so that a test knows their bytes.
#pragma once

static volatile int words[1000];

__attribute__((noinline, unused)) static int read_words(int count) {
  int sum = 0;
  for (int index = 0; index < count; ++index) sum += words[index];
  return sum;
}
