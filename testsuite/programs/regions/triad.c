// Runs a loop with known counts as often as its argument says.
#include <stdlib.h>
#include <tierwise/regions.h>

double a[1000], b[1000], c[1000];

int main(int argc, char** argv) {
  const int rounds = argc > 1 ? atoi(argv[1]) : 1;
  for (int round = 0; round < rounds; ++round) {
    TIERWISE_BEGIN("triad");
    for (int at = 0; at < 1000; ++at) a[at] = b[at] + (3 * c[at]);
    TIERWISE_END();
  }
  return 0;
}
