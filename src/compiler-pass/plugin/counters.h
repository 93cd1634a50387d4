// Gives counted code as few counters as will tell how often each of its blocks ran.
//
// What flows into a block flows out, so the edges of any spanning tree follow from the others
// (Knuth and Stevenson, 1973). The tree takes the edges that would cost most to count.
#pragma once

#include <llvm/IR/PassManager.h>

#include "compiler-pass/plugin/calls.h"
#include "compiler-pass/plugin/copies.h"
#include "compiler-pass/plugin/mix.h"

namespace tierwise::regions {

// Each adds an optimisation to the one before.
enum class Method : std::uint8_t { none, blocks, tree, loops };

struct ModuleFacts {
  Method method = Method::loops;
  bool exact_stack = false;
  Clones clones;
  KnownArguments known_arguments;
};

// `original` is `function`, or what it is a clone of.
void add_counters(Function& function, const Function& original, CountedCode code,
                  const ModuleFacts& facts, FunctionAnalysisManager& analyses);

}  // namespace tierwise::regions
