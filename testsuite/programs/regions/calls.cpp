// Calls of every kind from regions. The status is 0 if each reached the right function.
#include <dlfcn.h>
#include <stdarg.h>

#include "callees.h"

struct Shape {
  virtual int read() { return 1; }
};
struct Wide : Shape {
  int read() override { return read_words(100); }
};

__attribute__((noinline)) int odd(long left);
// Only as jumps do these fit on the stack.
__attribute__((noinline)) int even(long left) { return left == 0 ? 0 : odd(left - 1 + words[0]); }
int odd(long left) { return left == 0 ? 1 : even(left - 1 + words[0]); }

__attribute__((noinline)) int read_each(int count, ...) {
  va_list sizes;
  va_start(sizes, count);
  const int first = va_arg(sizes, int);
  va_end(sizes);
  return first + count - 9;
}

int main() {
  Wide wide;
  Shape* volatile shape = &wide;
  int (*volatile pointer)() = in_plain;
  int faults = inline_elsewhere();
#pragma begin_inst other_file
  faults += in_other_file();
#pragma end_inst
#pragma begin_inst library
  faults += in_library();
#pragma end_inst
  for (int round = 0; round < 2; ++round) {
    void* library = dlopen("./opened.so", RTLD_NOW);
    auto* function = reinterpret_cast<int (*)()>(dlsym(library, "in_library"));
#pragma begin_inst opened
    faults += function();
#pragma end_inst
    dlclose(library);
  }
#pragma begin_inst inline
  faults += in_both_files();
#pragma end_inst
#pragma begin_inst virtual
  faults += shape->read();
#pragma end_inst
#pragma begin_inst tail_calls
  faults += even(5000000);
#pragma end_inst
#pragma begin_inst varargs
  faults += read_each(1, 8) + read_words(10);
#pragma end_inst
#pragma begin_inst lost
  faults += in_plain() + in_plain() + pointer() + (pointer == in_plain ? 0 : 1);
#pragma end_inst
#pragma begin_inst replaced
  faults += replaceable();
#pragma end_inst
  return faults;
}
