// Vector accesses in which only some lanes take part.
#ifdef __AVX2__
#include <immintrin.h>

int flags[1024], order[1024], from[1024], to[1024];
__m256i three_lanes = {-1, 0xffffffff, 0, 0};

int main(void) {
  for (int at = 0; at < 1024; ++at) flags[at] = at % 4 == 0;
  int* volatile hidden = to;  // or the optimiser would know that it can read every lane
  int* target = hidden;
#pragma begin_inst masked
  for (int at = 0; at < 1024; ++at) {
    if (flags[at]) target[at] += 1;
  }
#pragma end_inst
#pragma begin_inst gathered
  for (int at = 0; at < 1024; ++at) to[at] = from[order[at]] * 3;
#pragma end_inst
#pragma begin_inst intrinsics
  const __m256i mask = three_lanes;
  __m256i values = _mm256_maskload_epi32(order, mask);
  values = _mm256_mask_i32gather_epi32(values, from, values, mask, 4);
  const __m128i two = _mm_i64gather_epi32(from, _mm256_castsi256_si128(values), 4);
  _mm256_maskstore_epi32(to, mask, _mm256_set_m128i(two, two));
#pragma end_inst
}
#endif
