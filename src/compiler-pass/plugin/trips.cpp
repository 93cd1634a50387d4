#include "compiler-pass/plugin/trips.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace tierwise::regions {
namespace {

// Leaves a counter room for 2^48 iterations.
constexpr std::uint64_t max_scale = 1 << 16;

bool is_zero(const Value* value) {
  return isa<Constant>(value) && cast<Constant>(value)->isNullValue();
}

// Our code moves loops, and a tiny one that comes to lie across two cache lines is fetched slowly.
void keep_in_one_line(Loop& loop) {
  constexpr unsigned tiny_instructions = 12;
  constexpr unsigned tiny_bytes = 32;
  constexpr const char* alignment = "llvm.loop.align";
  if (loop.getNumBlocks() == 1 && loop.getHeader()->size() <= tiny_instructions &&
      !findStringMetadataForLoop(&loop, alignment)) {
    addStringMetadataToLoop(&loop, alignment, tiny_bytes);
  }
}

// A 64-bit variable with a constant step. A narrower one could wrap around.
struct Induction {
  PHINode* current = nullptr;
  Value* start = nullptr;
  Value* next = nullptr;
  std::int64_t step = 0;

  [[nodiscard]] std::uint64_t stride() const { return std::abs(step); }
  [[nodiscard]] Span span_to(Value* end, std::uint64_t extra = 0) const {
    return step > 0 ? Span{start, end, extra} : Span{end, start, extra};
  }
};

class TripFinder {
 public:
  TripFinder(Function& function, FunctionAnalysisManager& analyses,
             function_ref<bool(BasicBlock*)> runs_through)
      : runs_through_(runs_through),
        loops_(analyses.getResult<LoopAnalysis>(function)),
        dominators_(analyses.getResult<DominatorTreeAnalysis>(function)),
        evolution_(analyses.getResult<ScalarEvolutionAnalysis>(function)),
        word_(Type::getInt64Ty(function.getContext())) {
    ReversePostOrderTraversal<const Function*> order(&function);
    is_reducible_ = !containsIrreducibleCFG<const BasicBlock*>(order, loops_);
  }

  DenseMap<BasicBlock*, Trips> find() {
    DenseMap<BasicBlock*, Trips> own;
    for (Loop* loop : loops_.getLoopsInPreorder()) {
      if (!is_left_by_its_exits(*loop)) continue;
      const std::optional<Trips> trips = trips_of(*loop);
      if (!trips) continue;
      own[loop->getHeader()] = *trips;
      if (trips->is_invariant) keep_in_one_line(*loop);
    }
    DenseMap<BasicBlock*, Trips> hoisted = own;
    for (auto& [header, trips] : hoisted) {
      const Loop* loop = loops_.getLoopFor(header);
      while (hoist(trips, *loop, own)) loop = loop->getParentLoop();
    }
    return hoisted;
  }

 private:
  [[nodiscard]] bool is_left_by_its_exits(const Loop& loop) const {
    return loop.getLoopPreheader() != nullptr && !loop.hasNoExitBlocks() &&
           all_of(loop.blocks(), runs_through_);
  }

  // The cheapest way that the loop allows.
  std::optional<Trips> trips_of(Loop& loop) {
    const SmallVector<Induction> inductions = inductions_of(loop);
    const SCEV* repeats = loop.getExitingBlock() != nullptr
                              ? evolution_.getBackedgeTakenCount(&loop)
                              : evolution_.getCouldNotCompute();
    if (isa<SCEVConstant>(repeats)) return from_formula(loop, repeats);
    for (const Induction& induction : inductions) {
      if (Value* limit = limit_of(loop, induction)) {
        return invariant(loop, induction.span_to(limit), induction.stride());
      }
    }
    if (!isa<SCEVCouldNotCompute>(repeats) &&
        (inductions.empty() || loop.isOutermost() ||
         evolution_.isLoopInvariant(repeats, loop.getParentLoop()))) {
      if (auto trips = from_formula(loop, repeats)) return trips;
    }
    for (const Induction& induction : inductions) {
      if (auto trips = from_cursor(loop, induction)) return trips;
    }
    // An innermost loop that only its data can end is short as a rule: a plain counter is cheaper.
    if (inductions.empty() ||
        (loop.isInnermost() &&
         isa<SCEVCouldNotCompute>(evolution_.getSymbolicMaxBackedgeTakenCount(&loop)))) {
      return std::nullopt;
    }
    return from_progress(loop, inductions.front());
  }

  SmallVector<Induction> inductions_of(const Loop& loop) {
    SmallVector<Induction> found;
    if (loop.getLoopLatch() == nullptr) return found;
    for (PHINode& phi : loop.getHeader()->phis()) {
      if (phi.getType() != word_ && !phi.getType()->isPointerTy()) continue;
      const auto* series = dyn_cast<SCEVAddRecExpr>(evolution_.getSCEV(&phi));
      if (series == nullptr || series->getLoop() != &loop) continue;
      const auto* step = dyn_cast<SCEVConstant>(series->getStepRecurrence(evolution_));
      if (step == nullptr || step->isZero() || step->getAPInt().abs().ugt(max_scale)) continue;
      found.push_back({&phi, phi.getIncomingValueForBlock(loop.getLoopPreheader()),
                       phi.getIncomingValueForBlock(loop.getLoopLatch()),
                       step->getAPInt().getSExtValue()});
    }
    std::ranges::stable_partition(found, [](const Induction& one) { return is_zero(one.start); });
    return found;
  }

  // The value whose equality with the variable's next one alone ends the loop, or null.
  static Value* limit_of(const Loop& loop, const Induction& induction) {
    if (loop.getExitingBlock() != loop.getLoopLatch()) return nullptr;
    const auto* branch = dyn_cast<BranchInst>(loop.getLoopLatch()->getTerminator());
    const auto* test = branch != nullptr ? dyn_cast<ICmpInst>(branch->getCondition()) : nullptr;
    if (test == nullptr || !test->isEquality() ||
        loop.contains(branch->getSuccessor(test->getPredicate() == CmpInst::ICMP_EQ ? 0 : 1))) {
      return nullptr;
    }
    for (const unsigned side : {0, 1}) {
      Value* other = test->getOperand(1 - side);
      if (test->getOperand(side) == induction.next && loop.isLoopInvariant(other)) return other;
    }
    return nullptr;
  }

  static Trips at_each_exit(const Loop& loop, function_ref<Span(BasicBlock*)> span_after) {
    SmallVector<Loop::Edge> edges;
    loop.getExitEdges(edges);
    Trips trips;
    DenseSet<Loop::Edge> seen;
    for (const auto& [from, to] : edges) {
      if (seen.insert({from, to}).second) trips.exits.push_back({from, to, {span_after(from)}});
    }
    return trips;
  }

  static Trips invariant(const Loop& loop, Span span, std::uint64_t scale) {
    Trips trips = at_each_exit(loop, [&](BasicBlock*) { return span; });
    trips.scale = scale;
    trips.is_invariant = true;
    return trips;
  }

  std::optional<Trips> from_formula(const Loop& loop, const SCEV* repeats) {
    if (evolution_.getTypeSizeInBits(repeats->getType()) > 64) return std::nullopt;
    const SCEV* runs = evolution_.getAddExpr(evolution_.getNoopOrZeroExtend(repeats, word_),
                                             evolution_.getOne(word_));
#if LLVM_VERSION_MAJOR >= 22
    SCEVExpander expander(evolution_, "trips", /*PreserveLCSSA=*/false);
#else
    SCEVExpander expander(evolution_, evolution_.getDataLayout(), "trips", /*PreserveLCSSA=*/false);
#endif
    Instruction* before = loop.getLoopPreheader()->getTerminator();
    if (!expander.isSafeToExpandAt(runs, before)) return std::nullopt;
    return invariant(loop,
                     {ConstantInt::get(word_, 0), expander.expandCodeFor(runs, word_, before)}, 1);
  }

  // However the loop ends, its variable tells how far it came.
  [[nodiscard]] Trips from_progress(const Loop& loop, const Induction& induction) const {
    Trips trips = at_each_exit(loop, [&](BasicBlock* exiting) {
      return dominators_.dominates(induction.next, exiting->getTerminator())
                 ? induction.span_to(induction.next)
                 : induction.span_to(induction.current, induction.stride());
    });
    trips.scale = induction.stride();
    return trips;
  }

  // A loop that goes on where it stopped in its parent's last iteration, as those of a merge or a
  // partition do, has come as far in all of them as its variable has when the parent is left.
  [[nodiscard]] std::optional<Trips> from_cursor(const Loop& loop,
                                                 const Induction& induction) const {
    const Loop* parent = loop.getParentLoop();
    auto* cursor = dyn_cast<PHINode>(induction.start);
    if (parent == nullptr || parent->isOutermost() || !is_reducible_ || cursor == nullptr ||
        cursor->getParent() != parent->getHeader() || parent->getLoopLatch() == nullptr ||
        !is_left_by_its_exits(*parent)) {
      return std::nullopt;
    }
    Value* stop = cursor->getIncomingValueForBlock(parent->getLoopLatch());
    if (stop != induction.current && stop != induction.next) return std::nullopt;
    Induction whole = induction;
    whole.start = cursor->getIncomingValueForBlock(parent->getLoopPreheader());
    bool is_known = true;
    Trips trips = at_each_exit(*parent, [&](BasicBlock* exiting) {
      if (dominators_.dominates(stop, exiting->getTerminator())) return whole.span_to(stop);
      is_known &= dominators_.properlyDominates(exiting, loop.getHeader());
      return whole.span_to(cursor);
    });
    trips.scale = induction.stride();
    if (stop == induction.current) trips.latch = loop.getLoopLatch();
    return is_known ? std::optional(trips) : std::nullopt;
  }

  // Moves the addition from the exit of `loop` to that of its parent, if each of the parent's
  // iterations would add the same.
  bool hoist(Trips& trips, const Loop& loop, const DenseMap<BasicBlock*, Trips>& own) const {
    const Loop* parent = loop.getParentLoop();
    if (parent == nullptr || !trips.is_invariant || !is_reducible_) return false;
    const auto outer = own.find(parent->getHeader());
    BasicBlock* latch = parent->getLoopLatch();
    if (outer == own.end() || !outer->second.is_invariant || latch == nullptr ||
        parent->getExitingBlock() != latch || loops_.getLoopFor(latch) != parent ||
        !dominators_.dominates(loop.getHeader(), latch) ||
        trips.scale * outer->second.scale > max_scale) {
      return false;
    }
    const SmallVector<Span, 2> factors = trips.exits.front().factors;
    // An outermost loop may last the whole run, whose progress the monitor must see.
    const auto can_move = [&](const Span& span) {
      if (parent->isOutermost()) return is_brief(span);
      return parent->isLoopInvariant(span.from) && parent->isLoopInvariant(span.to);
    };
    if (!all_of(factors, can_move)) return false;
    trips.exits = outer->second.exits;
    for (Trips::Exit& exit : trips.exits) exit.factors.append(factors);
    trips.scale *= outer->second.scale;
    return true;
  }

  static bool is_brief(const Span& span) {
    constexpr std::uint64_t few_trips = 64;
    const auto* trips = dyn_cast<ConstantInt>(span.to);
    return is_zero(span.from) && trips != nullptr && trips->getZExtValue() <= few_trips;
  }

  function_ref<bool(BasicBlock*)> runs_through_;
  LoopInfo& loops_;
  DominatorTree& dominators_;
  ScalarEvolution& evolution_;
  IntegerType* word_;
  bool is_reducible_ = false;
};

}  // namespace

unsigned Trips::Exit::instructions() const {
  unsigned count = factors.size();
  for (const Span& span : factors)
    count += (is_zero(span.from) ? 0 : 1) + (span.extra == 0 ? 0 : 1);
  return count;
}

Value* Trips::Exit::compute(Builder& builder) const {
  const auto as_word = [&](Value* value) {
    // Strength reduction would see through our sum, and keep it up to date in every iteration.
    if (!isa<Constant>(value)) value = builder.CreateFreeze(value);
    return builder.CreateBitOrPointerCast(value, builder.getInt64Ty());
  };
  Value* product = nullptr;
  for (const Span& span : factors) {
    Value* factor = as_word(span.to);
    if (!is_zero(span.from)) factor = builder.CreateSub(factor, as_word(span.from));
    if (span.extra != 0) factor = builder.CreateAdd(factor, builder.getInt64(span.extra));
    product = product == nullptr ? factor : builder.CreateMul(product, factor);
  }
  return product;
}

SmallVector<BasicBlock*> add_preheaders(Function& function, FunctionAnalysisManager& analyses,
                                        function_ref<bool(BasicBlock*)> is_chosen) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  SmallVector<BasicBlock*> added;
  for (Loop* loop : loops.getLoopsInPreorder()) {
    BasicBlock* header = loop->getHeader();
    if (loop->getLoopPreheader() != nullptr || header->isEHPad() || !is_chosen(header)) continue;
    added.push_back(InsertPreheaderForLoop(loop, &dominators, &loops, nullptr, false));
  }
  analyses.invalidate(function, PreservedAnalyses::none());
  return added;
}

DenseMap<BasicBlock*, Trips> find_trips(Function& function, FunctionAnalysisManager& analyses,
                                        function_ref<bool(BasicBlock*)> runs_through) {
  return TripFinder(function, analyses, runs_through).find();
}

}  // namespace tierwise::regions
