#include "compiler-pass/plugin/boundaries.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include <map>

#include "compiler-pass/plugin/copies.h"
#include "compiler-pass/plugin/marker.h"
#include "compiler-pass/plugin/runtime_calls.h"

namespace tierwise::regions {
namespace {

using Blocks = SmallPtrSet<BasicBlock*, 32>;
using Sites = std::vector<Value*>;  // of regions, innermost first

struct Region {
  Marker marker;
  Value* site = nullptr;
  DebugLoc begin;
  DebugLoc end;
  BasicBlock* first = nullptr;
  BasicBlock* last = nullptr;
  BasicBlock* after = nullptr;
  Blocks inside;
};

SmallVector<std::pair<Instruction*, Marker>, 0> find_markers(Function& function) {
  SmallVector<std::pair<Instruction*, Marker>, 0> markers;
  for (Instruction& instruction : instructions(function)) {
    const auto* call = dyn_cast<CallInst>(&instruction);
    if (call == nullptr || !call->isInlineAsm()) continue;
    if (auto marker =
            Marker::from_comment(cast<InlineAsm>(call->getCalledOperand())->getAsmString())) {
      markers.emplace_back(&instruction, *marker);
    }
  }
  return markers;
}

// Ends a block at each marker, and puts `enter` in place of those that begin.
std::vector<Region> split_at_markers(Function& function) {
  auto markers = find_markers(function);
  // Blocks are not in the source's order. This gives inner regions first, each begin before its
  // end.
  llvm::stable_sort(markers, [](const auto& left, const auto& right) {
    return std::pair(left.second.pair, left.second.begins) >
           std::pair(right.second.pair, right.second.begins);
  });
  std::vector<Region> regions;
  for (const auto& [instruction, marker] : markers) {
    BasicBlock* next = instruction->getParent()->splitBasicBlock(instruction->getNextNode());
    if (marker.begins) {
      Builder builder(instruction);
      Value* site = builder.region_site(marker.name, marker.file, marker.line);
      builder.call_runtime("enter", builder.getInt64Ty(), site);
      regions.push_back(
          {.marker = marker, .site = site, .begin = instruction->getDebugLoc(), .first = next});
    } else if (const auto region = llvm::find_if(regions,
                                                 [pair = marker.pair](const Region& begun) {
                                                   return begun.marker.pair == pair &&
                                                          begun.after == nullptr;
                                                 });
               region != regions.end()) {
      region->end = instruction->getDebugLoc();
      region->after = next;
    }
    instruction->eraseFromParent();
  }
  for (Region& region : regions) {
    if (region.after != nullptr) region.last = region.after->getSinglePredecessor();
  }
  return regions;
}

bool is_written_outside(const BasicBlock& block, const Region& region) {
  if (!region.begin || !region.end) return false;
  const auto position = [](const DebugLoc& at) { return std::pair(at.getLine(), at.getCol()); };
  bool has_evidence = false;
  for (const Instruction& instruction : block) {
    const DebugLoc& at = instruction.getDebugLoc();
    if (!at || at.getLine() == 0 || at->getFile() != region.begin->getFile()) continue;
    if (position(region.begin) <= position(at) && position(at) <= position(region.end))
      return false;
    // A landing pad's own instructions stand at the end of the function.
    has_evidence |= !block.isEHPad() || isa<CallBase>(instruction);
  }
  return has_evidence;
}

// Inside is whatever leads to the end marker, and the ways out for as long as they are written
// between the markers. Returns false if control can enter other than by the begin marker.
bool find_inside(Region& region, const DominatorTree& dominators) {
  Blocks core{region.first};
  SmallVector<BasicBlock*> pending;
  if (region.last != nullptr) pending.push_back(region.last);
  while (!pending.empty()) {
    BasicBlock* block = pending.pop_back_val();
    if (!dominators.isReachableFromEntry(block) || !core.insert(block).second) continue;
    if (block == region.after || !dominators.dominates(region.first, block)) return false;
    append_range(pending, predecessors(block));
  }

  SmallVector<BasicBlock*> dominated;
  dominators.getDescendants(region.first, dominated);
  region.inside.insert(dominated.begin(), dominated.end());
  for (BasicBlock* block : dominated) {
    if (block == region.after || is_written_outside(*block, region)) pending.push_back(block);
  }
  while (!pending.empty()) {
    BasicBlock* block = pending.pop_back_val();
    if (!core.contains(block) && region.inside.erase(block)) {
      append_range(pending, successors(block));
    }
  }
  return true;
}

bool suspends(const Region& region) {
  return any_of(region.inside, [](const BasicBlock* block) {
    return any_of(*block, [](const Instruction& instruction) {
      const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
      return intrinsic != nullptr && intrinsic->getIntrinsicID() == Intrinsic::coro_suspend;
    });
  });
}

// Null if there is none.
const char* fault_of(Region& region, const Function& function, const DominatorTree& dominators) {
  if (!can_copy(function)) {
    return "a region in a function with computed goto, asm goto or named labels in asm; move the "
           "markers into its caller";
  }
  if (!find_inside(region, dominators)) {
    return "a goto or a case label leads into this region; move the markers, so that it is "
           "entered only at begin_inst";
  }
  return suspends(region) ? "a coroutine is suspended in this region; end the region before that"
                          : nullptr;
}

void leave(const Sites& sites, Instruction* before) {
  Builder builder(before);
  for (Value* site : sites) builder.call_runtime("leave", builder.getInt64Ty(), site);
}

BasicBlock* make_cleanup(Function& function, const Sites& sites) {
  Builder builder(BasicBlock::Create(function.getContext(), "", &function));
  if (!function.hasPersonalityFn()) {
    // Functions with different personalities are not inlined into each other.
    Value* personality = builder.module().getFunction("__gxx_personality_v0");
    if (personality == nullptr) {
      personality = builder.module()
                        .getOrInsertFunction("__gcc_personality_v0",
                                             FunctionType::get(builder.getInt32Ty(), true))
                        .getCallee();
    }
    function.setPersonalityFn(cast<Constant>(personality));
  }
  LandingPadInst* pad =
      builder.CreateLandingPad(StructType::get(builder.getPtrTy(), builder.getInt32Ty()), 0);
  pad->setCleanup(true);
  leave(sites, builder.CreateResume(pad));
  return pad->getParent();
}

// They are all found before the first is changed.
class WaysOut {
 public:
  WaysOut(Function& function, const std::vector<Region>& regions)
      : function_(function), regions_(regions) {
    for (BasicBlock& block : function) {
      const Sites open = left_between(&block, nullptr);
      if (!open.empty()) find_in(block, open);
    }
  }

  void add_leaves() {
    for (const auto& [instruction, sites] : returns_) leave(sites, instruction);
    for (const auto& [branch, index, sites] : edges_) {
      BasicBlock* between =
          SplitBlockPredecessors(branch->getSuccessor(index), branch->getParent(), ".leave");
      leave(sites, between->getTerminator());
    }
    std::map<Sites, BasicBlock*> cleanups;
    for (const auto& [call, sites] : throwers_) {
      BasicBlock*& cleanup = cleanups[sites];
      if (cleanup == nullptr) cleanup = make_cleanup(function_, sites);
      changeToInvokeAndSplitBasicBlock(call, cleanup);
    }
  }

 private:
  Sites left_between(const BasicBlock* from, const BasicBlock* to) const {
    Sites sites;
    for (const Region& region : regions_) {
      if (region.inside.contains(from) && (to == nullptr || !region.inside.contains(to))) {
        sites.push_back(region.site);
      }
    }
    return sites;
  }

  void find_in(BasicBlock& block, const Sites& open) {
    Instruction* end = block.getTerminator();
    if (isa<ReturnInst, ResumeInst>(end)) {
      CallInst* tail_call = block.getTerminatingMustTailCall();
      returns_.emplace_back(tail_call != nullptr ? tail_call : end, open);
    }
    // Or an exception that it does not catch would fly past.
    if (auto* invoke = dyn_cast<InvokeInst>(end)) invoke->getLandingPadInst()->setCleanup(true);
    Blocks seen;
    for (unsigned index = 0; index < end->getNumSuccessors(); ++index) {
      BasicBlock* next = end->getSuccessor(index);
      const Sites left = left_between(&block, next);
      if (seen.insert(next).second && !left.empty()) edges_.emplace_back(end, index, left);
    }
    if (function_.doesNotThrow()) return;
    for (Instruction& instruction : block) {
      auto* call = dyn_cast<CallInst>(&instruction);
      if (call != nullptr && !call->doesNotThrow() && !call->isMustTailCall() &&
          !call->isInlineAsm() && !isa<IntrinsicInst>(call)) {
        throwers_.emplace_back(call, open);
      }
    }
  }

  Function& function_;
  const std::vector<Region>& regions_;
  std::vector<std::pair<Instruction*, Sites>> returns_;
  std::vector<std::tuple<Instruction*, unsigned, Sites>> edges_;
  std::vector<std::pair<CallInst*, Sites>> throwers_;
};

}  // namespace

void place_boundaries(Function& function) {
  std::vector<Region> regions = split_at_markers(function);
  if (regions.empty()) return;
  const DominatorTree dominators(function);
  for (Region& region : regions) {
    if (const char* fault = fault_of(region, function, dominators)) {
      return function.getContext().emitError(region.marker.file + ":" + utostr(region.marker.line) +
                                             ": " + fault);
    }
  }
  WaysOut(function, regions).add_leaves();
}

void drop_markers(Function& function) {
  for (const auto& found : find_markers(function)) found.first->eraseFromParent();
}

}  // namespace tierwise::regions
