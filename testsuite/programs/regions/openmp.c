// Regions around and within OpenMP's constructs.
#include "words.h"

int main(void) {
  for (int round = 0; round < 6; ++round) {
#pragma begin_inst loop
#pragma omp parallel for num_threads(4) schedule(static)
    for (int part = 0; part < 100; ++part) read_words(10);
#pragma end_inst
#pragma begin_inst around
#pragma omp parallel for num_threads(4) schedule(static)
    for (int part = 0; part < 4; ++part) {
#pragma begin_inst within
      read_words(100);
#pragma end_inst
    }
#pragma end_inst
  }
#pragma begin_inst uneven
#pragma omp parallel for num_threads(4) schedule(static)
  for (int part = 1; part <= 4; ++part) read_words(100 * part);
#pragma end_inst
#pragma omp parallel num_threads(4)
#pragma omp single
  {
#pragma begin_inst tasks
    for (int part = 0; part < 10; ++part) {
#pragma omp task
      read_words(100);
    }
#pragma omp taskloop
    for (int part = 0; part < 10; ++part) read_words(100);
#pragma omp taskwait
#pragma end_inst
  }
}
