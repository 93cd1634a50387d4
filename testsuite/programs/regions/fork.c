// Forks in a region, before one, and for nothing.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "words.h"

int main(void) {
#pragma begin_inst across
  read_words(100);
  const pid_t child = fork();
  read_words(10);
  if (child == 0) exit(read_words(1));
#pragma end_inst
  wait(NULL);
  if (fork() == 0) {
#pragma begin_inst child
    read_words(7);
#pragma end_inst
    _exit(0);
  }
  wait(NULL);
  if (fork() == 0) exit(0);
  wait(NULL);
}
