// Code exists twice: plain, and in a copy that gets the counters.
//
// Every function has a clone, which counted code calls in its place. A function with markers also
// has both copies of its body within itself, and at each marker the runtime says in which to go on.
// So nothing depends on what the optimiser has made of the regions' shapes.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Function.h>

namespace tierwise::regions {

struct CountedCode {
  // With numbers that are the same in a function and in its clone.
  llvm::MapVector<llvm::BasicBlock*, unsigned> blocks;
  // Empty blocks, through which alone control comes to the others.
  std::vector<llvm::BasicBlock*> entrances;
};

bool can_copy(const llvm::Function& function);

llvm::Function* make_clone(llvm::Function& original);

// Makes each setjmp end the regions that a longjmp has left. It then acts as a marker.
void guard_setjmps(llvm::Function& function);

// An original without markers has none, and stays as it is.
CountedCode make_counted_code(llvm::Function& function, bool is_clone);

// Leaves just the fixed allocations in the entry block, and returns the block with the rest.
llvm::BasicBlock* split_entry(llvm::Function& function);

}  // namespace tierwise::regions
