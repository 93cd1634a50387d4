// Forks in a region, after one execution of another within it.
#include <sys/wait.h>
#include <unistd.h>

#include "words.h"

static void step(void) {
#pragma begin_inst step
  read_words(10);
#pragma end_inst
}

int main(void) {
#pragma begin_inst outer
  step();
  if (fork() == 0) {
    for (int count = 0; count < 3; ++count) step();
  }
#pragma end_inst
  wait(NULL);
}
