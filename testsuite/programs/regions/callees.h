#pragma once

#include "words.h"

#ifdef __cplusplus
extern "C" {
#endif
int in_plain(void);
int in_library(void);
int in_other_file(void);
int replaceable(void);
int inline_elsewhere(void);
#ifdef __cplusplus
}

__attribute__((noinline)) inline int in_both_files() {
  static volatile int own[30];
  int sum = 0;
  for (const volatile int& word : own) sum += word;
  return sum;
}
#endif
