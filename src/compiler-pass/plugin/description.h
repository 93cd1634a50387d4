// Describes the blocks of counted code in a Shape, and counts what only the run can tell: sizes,
// and calls that were not followed.
#pragma once

#include <llvm/ADT/StringMap.h>

#include "compiler-pass/plugin/counters.h"

namespace tierwise::regions {

class Description {
 public:
  Description(Function& function, const Function& original, const ModuleFacts& facts,
              const TargetLibraryInfo& library);

  // `block` gives the node and the numbers.
  void add_block(Shape::Block block, ArrayRef<Instruction*> instructions);
  std::uint64_t new_counter() { return ++shape.counters; }
  void add_to_counter(Builder& builder, std::uint64_t counter, Value* amount);

  // What an entrance costs, once all blocks have been added.
  [[nodiscard]] unsigned entrance_instructions() const;

  // Adds the code for sizes and calls, and that which finds the counters at each entrance.
  void finish(ArrayRef<BasicBlock*> entrances);

  Shape shape;

 private:
  std::uint64_t text(StringRef text);
  void add_lines(Shape::Block& block, ArrayRef<Instruction*> instructions);
  void add_access(Shape::Block& block, Instruction& instruction, const Access& access);
  void add_call(Shape::Block& block, CallBase& call);
  Value* address_of(Builder& builder, std::uint64_t counter);
  void count_varying(Builder& builder, const Access& access, const Shape::Accesses& counters);
  Value* test_arguments(Builder& builder, Value* lookup);
  void find_counters(BasicBlock& entrance, Value* site, std::uint64_t slot);

  Function& function_;
  const ModuleFacts& facts_;
  const TargetLibraryInfo& library_;
  Places places_;
  AllocaInst* counters_;
  StringMap<std::uint64_t> texts_;
  std::vector<std::tuple<Instruction*, Access, Shape::Accesses>> varying_;  // with their counters
  std::vector<std::tuple<CallBase*, Route, std::uint64_t>> calls_;
};

}  // namespace tierwise::regions
