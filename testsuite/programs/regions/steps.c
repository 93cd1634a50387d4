// Stays in one region, and does a step's work for each byte on stdin.
#include <unistd.h>

#include "words.h"

int main(void) {
  char byte = 0;
#pragma begin_inst steps
  while (read(STDIN_FILENO, &byte, 1) == 1) read_words(1000);
#pragma end_inst
}
