#pragma once

#include <llvm/IR/Function.h>

namespace tierwise::regions {

// Before optimisation: turns markers into calls of the runtime, with a `leave` on every way out of
// a region. From then on the optimiser may copy, merge and inline them like any call.
void place_boundaries(llvm::Function& function);

// For a target that the runtime does not serve, such as the GPU's half of a program.
void drop_markers(llvm::Function& function);

}  // namespace tierwise::regions
