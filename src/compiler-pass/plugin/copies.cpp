#include "compiler-pass/plugin/copies.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include "compiler-pass/plugin/runtime_calls.h"

namespace tierwise::regions {
namespace {

bool defines_symbol(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (call == nullptr || !call->isInlineAsm()) return false;
  static const Regex label("(^|[;\n])[ \t]*[A-Za-z_.][A-Za-z0-9_.]*:");
  return label.match(cast<InlineAsm>(call->getCalledOperand())->getAsmString());
}

// A gate is a block with nothing but a call whose result says whether to count.
SmallVector<CallInst*> make_gates(Function& function) {
  SmallVector<CallInst*> gates;
  for (Instruction& instruction : instructions(function)) {
    const StringRef name = runtime_call_in(instruction);
    if (name == "enter" || name == "leave" || name == "unwind") {
      gates.push_back(cast<CallInst>(&instruction));
    }
  }
  for (CallInst* gate : gates) {
    gate->setTailCall(false);
    gate->getParent()->splitBasicBlock(gate)->splitBasicBlock(gate->getNextNode());
  }
  return gates;
}

// For the end of each block: at most how many regions the function has entered and not left.
DenseMap<const BasicBlock*, unsigned> find_depths(const Function& function) {
  constexpr unsigned unknown = 32;
  DenseMap<const BasicBlock*, unsigned> depths;
  SmallVector<std::pair<const BasicBlock*, unsigned>> pending{{&function.getEntryBlock(), 0}};
  while (!pending.empty()) {
    auto [block, depth] = pending.pop_back_val();
    const StringRef gate = runtime_call_in(block->front());
    if (depth != unknown && gate == "enter") ++depth;
    if (depth != unknown && depth > 0 && gate == "leave") --depth;
    const auto [known, is_new] = depths.try_emplace(block, depth);
    if (!is_new && known->second >= depth) continue;
    known->second = depth;
    for (const BasicBlock* next : successors(block)) pending.emplace_back(next, depth);
  }
  return depths;
}

// Code generation would do this to make the call a jump, but not once a counter is in the way.
void return_after_tail_calls(Function& function) {
  for (BasicBlock& block : function) {
    auto* branch = dyn_cast<BranchInst>(block.getTerminator());
    if (branch == nullptr || branch->isConditional()) continue;
    const auto* call = dyn_cast_or_null<CallInst>(branch->getPrevNode());
    BasicBlock* next = branch->getSuccessor(0);
    auto* exit = dyn_cast<ReturnInst>(&*next->getFirstNonPHIIt());
    if (call != nullptr && call->isTailCall() && exit != nullptr &&
        next->getSinglePredecessor() == nullptr) {
      FoldReturnIntoUncondBranch(exit, next, &block);
    }
  }
}

// Control crosses between the copies, so a use may now be reached by either definition.
void merge_definitions(Instruction& plain, Instruction& counted) {
  SmallVector<Use*> uses;
  for (Instruction* definition : {&plain, &counted}) {
    for (Use& use : definition->uses()) {
      const auto* user = cast<Instruction>(use.getUser());
      if (isa<PHINode>(user) || user->getParent() != definition->getParent()) uses.push_back(&use);
    }
  }
  if (uses.empty()) return;
  SSAUpdater updater;
  updater.Initialize(plain.getType(), plain.getName());
  updater.AddAvailableValue(plain.getParent(), &plain);
  updater.AddAvailableValue(counted.getParent(), &counted);
  for (Use* use : uses) updater.RewriteUse(*use);
}

BasicBlock* add_entrance(CountedCode& code, BasicBlock* to) {
  Builder builder(BasicBlock::Create(to->getContext(), "entrance", to->getParent(), to));
  builder.CreateBr(to);
  return code.entrances.emplace_back(builder.GetInsertBlock());
}

// `only_way` is null where the runtime must decide.
void connect(CallInst* gate, BasicBlock* counted, BasicBlock* plain, BasicBlock* only_way) {
  Instruction* old_end = gate->getParent()->getTerminator();
  Builder builder(old_end);
  if (only_way != nullptr) {
    builder.CreateBr(only_way);
  } else {
    builder.CreateCondBr(builder.CreateIsNotNull(gate), counted, plain);
  }
  old_end->eraseFromParent();
}

void double_body(Function& function, ArrayRef<CallInst*> gates, bool is_clone, CountedCode& code) {
  const auto depths = find_depths(function);
  const SmallVector<BasicBlock*> plain(make_pointer_range(drop_begin(function)));
  SmallVector<BasicBlock*> copies;
  SmallVector<std::pair<Instruction*, Instruction*>> twins;
  ValueToValueMapTy copy_of;
  for (BasicBlock* block : plain) {
    BasicBlock* copy = CloneBasicBlock(block, copy_of, ".counted", &function);
    copy_of[block] = copies.emplace_back(copy);
    if (!is_contained(gates, &block->front())) code.blocks[copy] = copies.size();
    for (auto [original, twin] : zip(*block, *copy)) {
      if (!original.use_empty()) twins.emplace_back(&original, &twin);
    }
  }
  remapInstructionsInBlocks(copies, copy_of);

  for (CallInst* gate : gates) {
    BasicBlock* next = gate->getParent()->getSingleSuccessor();
    BasicBlock* entrance = add_entrance(code, cast<BasicBlock>(copy_of[next]));
    // Outside its own regions, a function is as it was called. This keeps loops reducible.
    BasicBlock* as_called = is_clone ? entrance : next;
    BasicBlock* only_way = depths.lookup(gate->getParent()) == 0 ? as_called : nullptr;
    connect(cast<CallInst>(copy_of[gate]), entrance, next, only_way);
    connect(gate, entrance, next, only_way);
  }
  if (is_clone) {
    function.getEntryBlock().getTerminator()->setSuccessor(0, add_entrance(code, copies.front()));
  }
  for (const auto& [original, twin] : twins) merge_definitions(*original, *twin);
}

void drop_unreachable(Function& function, CountedCode& code) {
  df_iterator_default_set<BasicBlock*> reached;
  for ([[maybe_unused]] BasicBlock* block : depth_first_ext(&function, reached)) continue;
  code.blocks.remove_if([&](const auto& entry) { return !reached.contains(entry.first); });
  std::erase_if(code.entrances, [&](BasicBlock* block) { return !reached.contains(block); });
  EliminateUnreachableBlocks(function);
}

}  // namespace

bool can_copy(const Function& function) {
  if (function.hasFnAttribute(Attribute::Naked)) return false;
  return none_of(function, [](const BasicBlock& block) {
    return block.hasAddressTaken() || isa<IndirectBrInst, CallBrInst>(block.getTerminator()) ||
           any_of(block, defines_symbol);
  });
}

Function* make_clone(Function& original) {
  ValueToValueMapTy values;
  Function* clone = CloneFunction(&original, values);
  clone->setName(original.getName() + ".counted");
  clone->setLinkage(GlobalValue::InternalLinkage);
  clone->setComdat(original.getComdat());
  for (const auto promise : {Attribute::Memory, Attribute::Speculatable, Attribute::NoSync}) {
    clone->removeFnAttr(promise);
  }
  return clone;
}

void guard_setjmps(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    auto* call = dyn_cast<CallInst>(&instruction);
    if (call == nullptr || !call->canReturnTwice()) continue;
    Builder before(call);
    Value* depth = before.call_runtime("depth", before.getInt64Ty(), {});
    Builder(call->getNextNode()).call_runtime("unwind", before.getInt64Ty(), depth);
  }
}

BasicBlock* split_entry(Function& function) {
  BasicBlock& entry = function.getEntryBlock();
  SmallVector<Instruction*> allocations;
  for (Instruction& instruction : entry) {
    const auto* allocation = dyn_cast<AllocaInst>(&instruction);
    if (allocation != nullptr && allocation->isStaticAlloca()) allocations.push_back(&instruction);
  }
  BasicBlock* body = entry.splitBasicBlock(entry.begin());
  for (Instruction* allocation : allocations) {
    allocation->moveBefore(entry, entry.getTerminator()->getIterator());
  }
  return body;
}

CountedCode make_counted_code(Function& function, bool is_clone) {
  const auto enters = [](const Instruction& call) { return runtime_call_in(call) == "enter"; };
  if (!is_clone && none_of(instructions(function), enters)) return {};
  CountedCode code;
  BasicBlock* body = split_entry(function);
  const SmallVector<CallInst*> gates = make_gates(function);
  return_after_tail_calls(function);
  if (gates.empty()) {
    for (auto [index, block] : enumerate(drop_begin(function))) code.blocks[&block] = index + 1;
    function.getEntryBlock().getTerminator()->setSuccessor(0, add_entrance(code, body));
  } else {
    double_body(function, gates, is_clone, code);
  }
  drop_unreachable(function, code);
  return code;
}

}  // namespace tierwise::regions
