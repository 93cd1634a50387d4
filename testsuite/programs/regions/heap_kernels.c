// Kernels on the heap that call no library.
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
enum { side = 96, size = side * side };

APART void multiply(double* product, const double* left, const double* right, int n) {
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      double sum = 0;
      for (int k = 0; k < n; ++k) sum += left[(i * n) + k] * right[(k * n) + j];
      product[(i * n) + j] = sum;
    }
  }
}

APART void fill(double* values, int* order, int n) {
  for (int i = 0; i < n; ++i) values[i] = (i % 17) + 1;
  for (int i = 0; i < n; ++i) order[i] = (i * 7919) % n;
}

APART void smooth(double* to, const double* from, int n) {
  for (int i = 1; i < n - 1; ++i) to[i] = (from[i - 1] + from[i] + from[i + 1]) / 3;
}

APART void scatter(double* to, const double* from, const int* order, int n) {
  for (int i = 0; i < n; ++i) {
    if (order[i] % 3 != 0) to[order[i]] += from[i];
  }
}

APART void sort(int* values, int n) {
  for (int i = 1; i < n; ++i) {
    const int value = values[i];
    int at = i;
    for (; at > 0 && values[at - 1] > value; --at) values[at] = values[at - 1];
    values[at] = value;
  }
}

int main(void) {
  double* left = malloc(size * sizeof *left);
  double* right = malloc(size * sizeof *right);
  double* product = malloc(size * sizeof *product);
  int* order = malloc(size * sizeof *order);
#pragma begin_inst all
  fill(left, order, size);
  fill(right, order, size);
  multiply(product, left, right, side);
  for (int round = 0; round < 10; ++round) {
    smooth(left, product, size);
    scatter(product, left, order, size);
  }
  sort(order, 1000);
#pragma end_inst
  printf("%.0f %d\n", product[size / 2], order[500]);
}
