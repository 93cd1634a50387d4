// build: -D_GNU_SOURCE -fno-builtin
// blocks KIB [STEPS]: allocates a block, grows it by that much STEPS times, changes folder, and
// prints how many KiB of its mappings carry huge-page advice and a memory policy. With ADVICE
// set to a number, it gives the first block that advice itself.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char** argv) {
  const size_t step = strtoul(argv[1], NULL, 10) * 1024;
  char* block = NULL;
  for (size_t count = 0; count <= (argc > 2 ? strtoul(argv[2], NULL, 10) : 0); count++) {
    if (!(block = realloc(block, (count + 1) * step))) return 1;
    const size_t lead = (size_t)block % getpagesize();
    if (count == 0 && getenv("ADVICE")) madvise(block - lead, lead + step, atoi(getenv("ADVICE")));
    memset(block + (count * step), 7, step);
    if (block[count * step / 2] != 7) return 1;
  }

  FILE* maps = fopen("/proc/self/smaps", "r");
  unsigned long begin = 0, end = 0, advised = 0, bound = 0;
  for (char line[4096]; fgets(line, sizeof line, maps);) {
    unsigned long first, last;
    if (sscanf(line, "%lx-%lx", &first, &last) == 2) {
      begin = first;
      end = last;
    }
    if (strncmp(line, "VmFlags:", 8) != 0) continue;
    int mode = 0;
    syscall(SYS_get_mempolicy, &mode, NULL, 0, begin, 2 /* MPOL_F_ADDR */);
    if (mode != 0) bound += end - begin;
    if (strstr(line, " hg")) advised += end - begin;
  }
  printf("{\"advised\": %lu, \"bound\": %lu}\n", advised / 1024, bound / 1024);
  return chdir("/");
}
