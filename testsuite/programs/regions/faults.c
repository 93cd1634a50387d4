// Touches 500 new pages, twice; and then gives the descriptors of any events to a pipe.
#include <sys/mman.h>
#include <unistd.h>

int main(void) {
  const long page = sysconf(_SC_PAGESIZE);
  volatile char* pages =
      mmap(0, 500 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise((void*)pages, 500 * page, MADV_NOHUGEPAGE);
#pragma begin_inst touch
  for (int at = 0; at < 500; ++at) pages[at * page] = 1;
#pragma end_inst
#pragma begin_inst again
  for (int at = 0; at < 500; ++at) pages[at * page] = 2;
#pragma end_inst

  int ends[2];
  if (pipe(ends) != 0 || write(ends[1], "x", 1) != 1) return 1;
  close(ends[1]);
  for (int descriptor = 256; descriptor < 264; ++descriptor) dup2(ends[0], descriptor);
#pragma begin_inst robbed
#pragma end_inst
  char letter = 0;
  return read(256, &letter, 1) != 1;
}
