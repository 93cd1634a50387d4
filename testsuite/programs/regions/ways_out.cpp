// Leaves regions in every way. What is read outside them is read a hundred times.
#include <setjmp.h>
#include <stdlib.h>

#include "words.h"

static jmp_buf rescue;

struct Reader {
  int count;
  ~Reader() { read_words(count); }
};

__attribute__((noinline)) static void fail() { throw 1; }

static int by_return(bool early) {
  const Reader outside{100};
#pragma begin_inst return
  read_words(1);
  if (early) return read_words(1);
  read_words(2);
#pragma end_inst
  return read_words(100);
}

static int only_return() {
#pragma begin_inst only_return
  return read_words(1);
#pragma end_inst
}

static void by_jumps(int choice) {
  for (int round = 0;; ++round) {
#pragma begin_inst break
    read_words(1);
    if (round == 1) continue;
    if (round == 3) break;
#pragma end_inst
    read_words(100);
  }
  read_words(100);
  switch (choice) {
    case 1:
#pragma begin_inst case
      read_words(1);
#pragma end_inst
      break;
    default:
      read_words(100);
  }
#pragma begin_inst goto
  if (read_words(1) == 0) goto failed;
#pragma end_inst
  return;
failed:
  read_words(100);
}

static void by_throw() {
#pragma begin_inst throw
  {
    const Reader inside{1};
    read_words(1);
    fail();
  }
#pragma end_inst
}

static void by_exceptions() {
  try {
    by_throw();
  } catch (int) {
    read_words(100);
  }
  try {
#pragma begin_inst caught_outside
    read_words(1);
    fail();
#pragma end_inst
  } catch (int) {
    read_words(100);
    return;
  }
}

static void caught_inside() {
#pragma begin_inst caught_inside
  try {
    read_words(1);
    fail();
  } catch (...) {
    read_words(2);
    return;
  }
#pragma end_inst
}

static void by_longjmp() {
  if (setjmp(rescue) == 0) {
#pragma begin_inst longjmp
    read_words(1);
    longjmp(rescue, 1);
#pragma end_inst
  }
  read_words(100);
}

static void recurse(int depth) {
#pragma begin_inst recursion
  read_words(1);
  if (depth > 1) recurse(depth - 1);
#pragma end_inst
}

static void inner() {
#pragma begin_inst inner
  read_words(1);
#pragma end_inst
}

int main(int argc, char** /*argv*/) {
  by_return(true);
  by_return(false);
  only_return();
  by_jumps(argc);
  by_exceptions();
  caught_inside();
  for (int round = 0; round < 3; ++round) by_longjmp();
  recurse(5);
  inner();
#pragma begin_inst outer
  read_words(2);
  for (int round = 0; round < 3; ++round) inner();
#pragma end_inst
#pragma begin_inst exit
  if (read_words(1) == 0) exit(0);
  read_words(100);
#pragma end_inst
}
