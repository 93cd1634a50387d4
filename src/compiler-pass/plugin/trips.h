// Counts a loop's iterations where it is left, not in each of them.
#pragma once

#include <llvm/IR/PassManager.h>

#include "compiler-pass/plugin/runtime_calls.h"

namespace tierwise::regions {

// to - from + extra
struct Span {
  Value* from = nullptr;
  Value* to = nullptr;
  std::uint64_t extra = 0;
};

// The runs of a loop's header, times `scale`, are the product of the factors at the exit taken.
struct Trips {
  struct Exit {
    BasicBlock* from = nullptr;
    BasicBlock* to = nullptr;
    SmallVector<Span, 2> factors;

    [[nodiscard]] unsigned instructions() const;
    Value* compute(Builder& builder) const;
  };

  SmallVector<Exit, 2> exits;
  std::uint64_t scale = 1;  // the report divides by it, so that the program need not
  bool is_invariant = false;
  BasicBlock* latch = nullptr;  // if set, they are not the runs, but the ways back from this block
};

// Gives a preheader to the loops whose header is chosen, and returns the new blocks.
SmallVector<BasicBlock*> add_preheaders(Function& function, FunctionAnalysisManager& analyses,
                                        function_ref<bool(BasicBlock*)> is_chosen);

// By header, for loops all of whose blocks are sure to run to their end. May add instructions.
DenseMap<BasicBlock*, Trips> find_trips(Function& function, FunctionAnalysisManager& analyses,
                                        function_ref<bool(BasicBlock*)> runs_through);

}  // namespace tierwise::regions
