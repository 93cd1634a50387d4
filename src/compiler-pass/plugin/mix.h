// What an instruction does: which memory it touches, and what kind of operation it is.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler-pass/plugin/runtime_calls.h"
#include "compiler-pass/shape.h"

namespace tierwise::regions {

// Its bytes are those of `type`, or `length`, or those of the lanes of `type` that `mask` selects.
struct Access {
  Value* pointer = nullptr;  // null for the copy of an argument, on the stack
  bool is_write = false;
  Type* type = nullptr;
  Value* length = nullptr;
  Value* mask = nullptr;

  [[nodiscard]] std::optional<std::uint64_t> fixed_bytes(const DataLayout& layout) const;
  Value* compute_bytes(Builder& builder) const;
};

SmallVector<Access, 2> accesses_of(Instruction& instruction);

// Whether the call is one access or two, and nothing else: memcpy, a masked load and the like.
bool is_access(CallBase& call);

// Adds to the block's integer, floating-point or control operations.
void add_operation(Instruction& instruction, Shape::Block& block);

// The arguments whose place every caller agrees on.
using KnownArguments = DenseMap<const Argument*, std::uint64_t>;
KnownArguments find_known_arguments(const Module& module);

// Tells the stack from the rest, by where a pointer comes from.
class Places {
 public:
  // `original` is the function at hand, or the one that it is a clone of.
  Places(const Function& original, const KnownArguments& known, bool tests_all)
      : original_(original), known_(known), tests_all_(tests_all) {}

  std::uint64_t of(const Value* pointer);

  // The numbers of the arguments that must be looked at in each call.
  [[nodiscard]] ArrayRef<unsigned> tested() const { return tested_; }

 private:
  const Function& original_;
  const KnownArguments& known_;
  bool tests_all_;  // also pointers that were loaded from memory, which seldom lead to the stack
  SmallVector<unsigned> tested_;
};

}  // namespace tierwise::regions
