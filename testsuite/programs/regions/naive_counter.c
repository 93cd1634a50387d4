// Stands in for the runtime: every access adds to each region that is open, and its address tells
// whether it is to the stack. Prints the regions on stderr.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct Site {
  uint64_t id;
  const char* name;
};

static struct Region {
  const char* name;
  long open, executions, counts[2][2][2];  // by stack, by bytes, by writing
} regions[64], *open_regions[4096];
static int region_count, depth;

void naive_access(const char* address, long size, int writes) {
  const int on_stack = address > (const char*)__builtin_frame_address(0);
  for (struct Region* region = regions; region < regions + region_count; ++region) {
    if (region->open == 0) continue;
    region->counts[on_stack][0][writes] += 1;
    region->counts[on_stack][1][writes] += size;
  }
}

int naive_depth(void) { return depth; }

void naive_unwind(int to) {
  while (depth > to) --open_regions[--depth]->open;
}

long __tierwise_enter(const struct Site* site) {
  struct Region* region = regions;
  while (region->name != NULL && strcmp(region->name, site->name) != 0) ++region;
  if (region->name == NULL) regions[region_count++].name = site->name;
  ++region->open;
  ++region->executions;
  open_regions[depth++] = region;
  return 0;
}

long __tierwise_leave(const struct Site* site) {
  if (depth == 0 || strcmp(open_regions[depth - 1]->name, site->name) != 0) __builtin_trap();
  naive_unwind(depth - 1);
  return 0;
}

__attribute__((destructor)) static void print_regions(void) {
  for (const struct Region* region = regions; region < regions + region_count; ++region) {
    fprintf(stderr, "%s %ld", region->name, region->executions);
    for (int at = 0; at < 8; ++at)
      fprintf(stderr, " %ld", region->counts[at / 4][at / 2 % 2][at % 2]);
    fprintf(stderr, "\n");
  }
}
