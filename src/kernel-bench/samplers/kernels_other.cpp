#include "kernel-bench/samplers/kernels.h"

namespace tierwise::bench {

extern "C" const Kernels* const tierwise_kernels = nullptr;

}  // namespace tierwise::bench
