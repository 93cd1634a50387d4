#include "compiler-pass/plugin/counters.h"

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/Analysis/BranchProbabilityInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler-pass/plugin/description.h"
#include "compiler-pass/plugin/trips.h"

namespace tierwise::regions {
namespace {

// Nothing may come between such a call and the return, or it could not be a jump.
bool is_tail_call(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call != nullptr &&
         (call->isMustTailCall() || (call->isTailCall() && isa<ReturnInst>(call->getNextNode())));
}

// It may throw, exit, longjmp, fork or wait for ever.
bool may_not_return_once(Instruction& instruction) {
  auto* call = dyn_cast<CallBase>(&instruction);
  if (call == nullptr) return false;
  if (isa<InvokeInst>(call) || call->doesNotReturn()) return true;
  if (isa<IntrinsicInst>(call) || call->isInlineAsm() || is_access(*call)) return false;
  return !call->doesNotThrow() || !call->willReturn();
}

bool is_critical(const BasicBlock* from, const BasicBlock* to) {
  return from->getUniqueSuccessor() == nullptr && to->getUniquePredecessor() == nullptr;
}

// An edge of the graph, and where its counter would go: before an instruction, between two blocks,
// or at a loop's exits.
struct Candidate {
  Shape::Edge edge;
  double cost = 0;
  Instruction* before = nullptr;
  BasicBlock* from = nullptr;
  BasicBlock* to = nullptr;
  Trips* trips = nullptr;
};

class Graph {
 public:
  Graph(Function& function, const Function& original, CountedCode code, const ModuleFacts& facts,
        FunctionAnalysisManager& analyses)
      : function_(function),
        code_(std::move(code)),
        method_(facts.method),
        analyses_(analyses),
        description_(function, original, facts,
                     analyses.getResult<TargetLibraryAnalysis>(function)) {}

  void instrument() {
    const auto is_counted = [&](BasicBlock* block) { return code_.blocks.contains(block); };
    for (BasicBlock* added : add_preheaders(function_, analyses_, is_counted)) code_.blocks[added];
    frequencies_ = &analyses_.getResult<BlockFrequencyAnalysis>(function_);
    for (const auto& [block, number] : code_.blocks) add_block(*block, number);
    if (method_ == Method::loops && !function_.hasOptNone()) {
      trips_ = find_trips(function_, analyses_, [&](BasicBlock* block) {
        return is_counted(block) && nodes_[block].runs_through;
      });
    }
    if (method_ != Method::blocks) {
      for (const auto& entry : code_.blocks) add_way_in(*entry.first);
      for (const auto& entry : code_.blocks) add_ways_out(*entry.first);
    }
    choose_counters();
    for (const Candidate& candidate : candidates_) add_counter(candidate);
    for (const Candidate& candidate : candidates_) {
      description_.shape.edges.push_back(candidate.edge);
    }
    description_.finish(code_.entrances);
  }

 private:
  struct Nodes {
    std::uint64_t first = outside;
    std::uint64_t last = outside;  // `outside` if the block's last part has left the function
    bool runs_through = true;
  };

  [[nodiscard]] double frequency(const BasicBlock* block) const {
    return static_cast<double>(frequencies_->getBlockFreq(block).getFrequency());
  }

  [[nodiscard]] double frequency(const BasicBlock* from, const BasicBlock* to) const {
    const BranchProbability chance = frequencies_->getBPI()->getEdgeProbability(from, to);
    return frequency(from) * chance.getNumerator() / BranchProbability::getDenominator();
  }

  Candidate& add_edge(std::uint64_t from, std::uint64_t to, Instruction* before) {
    candidates_.push_back(
        {.edge = {from, to}, .cost = frequency(before->getParent()), .before = before});
    return candidates_.back();
  }

  // The block is not really split at its calls, since that could change how it is compiled.
  void add_block(BasicBlock& block, unsigned number) {
    Nodes& nodes = nodes_[&block];
    nodes.first = nodes.last = description_.shape.nodes++;
    if (method_ == Method::blocks) add_edge(outside, nodes.first, &*block.getFirstInsertionPt());
    SmallVector<Instruction*> part;
    unsigned parts = 0;
    std::uint64_t node = nodes.first;
    for (Instruction& instruction : block) {
      part.push_back(&instruction);
      if (nodes.last == outside) continue;
      const bool is_last = is_tail_call(instruction) || isa<InvokeInst>(instruction);
      if (!is_last && !may_not_return_once(instruction)) continue;
      nodes.runs_through = false;
      add_edge(node, outside, &instruction);
      nodes.last = outside;
      if (is_last || isa<UnreachableInst>(instruction.getNextNode())) continue;
      description_.add_block({.node = node, .number = number, .part = parts++}, part);
      part.clear();
      nodes.last = node = description_.shape.nodes++;
      add_edge(outside, node, instruction.getNextNode());
    }
    description_.add_block({.node = node, .number = number, .part = parts}, part);
    if (method_ == Method::blocks && nodes.last != outside) {
      add_edge(node, outside, block.getTerminator());
    }
  }

  void add_way_in(BasicBlock& block) {
    Nodes& nodes = nodes_[&block];
    Instruction* start = &*block.getFirstInsertionPt();
    if (block.isEHPad()) {
      add_edge(outside, nodes.first, start);
    } else if (is_contained(code_.entrances, block.getUniquePredecessor())) {
      add_edge(outside, nodes.first, start).edge.added = description_.entrance_instructions();
    } else if (block.getUniquePredecessor() == nullptr) {
      // Where ways meet, one more node gives an edge for them all: in a header, for all iterations.
      const std::uint64_t inner = std::exchange(nodes.first, description_.shape.nodes++);
      Candidate& iterations = add_edge(nodes.first, inner, start);
      offer_trips(iterations, &block, nullptr);
    }
  }

  void offer_trips(Candidate& candidate, BasicBlock* header, const BasicBlock* latch) {
    const auto found = trips_.find(header);
    if (found == trips_.end() || found->second.latch != latch) return;
    candidate.trips = &found->second;
    candidate.cost = 0;
    for (const Trips::Exit& exit : candidate.trips->exits) {
      candidate.cost += frequency(exit.from, exit.to) * exit.instructions();
    }
  }

  void add_ways_out(BasicBlock& block) {
    const std::uint64_t last = nodes_[&block].last;
    const auto is_counted = [&](BasicBlock* next) { return code_.blocks.contains(next); };
    if (last != outside && none_of(successors(&block), is_counted)) {
      add_edge(last, outside, block.getTerminator());
    }
    for (BasicBlock* next : successors(&block)) {
      if (!is_counted(next) || next->isEHPad() ||
          !branches_.try_emplace({&block, next}, candidates_.size()).second) {
        continue;
      }
      candidates_.push_back({.edge = {last, nodes_[next].first},
                             .cost = frequency(&block, next) * (is_critical(&block, next) ? 2 : 1),
                             .from = &block,
                             .to = next});
      offer_trips(candidates_.back(), next, &block);
    }
  }

  // Kruskal's algorithm.
  void choose_counters() {
    SmallVector<Candidate*> dearest_first(make_pointer_range(candidates_));
    llvm::stable_sort(dearest_first, [](const Candidate* left, const Candidate* right) {
      return left->cost > right->cost;
    });
    IntEqClasses connected(description_.shape.nodes);
    for (Candidate* candidate : dearest_first) {
      Shape::Edge& edge = candidate->edge;
      if (connected.findLeader(edge.from) != connected.findLeader(edge.to)) {
        connected.join(edge.from, edge.to);
        continue;
      }
      edge.counter = description_.new_counter();
      if (candidate->trips == nullptr) {
        ++edge.added;
        continue;
      }
      edge.scale = candidate->trips->scale;
      for (const Trips::Exit& exit : candidate->trips->exits) {
        candidates_[branches_.at({exit.from, exit.to})].edge.added += exit.instructions();
      }
    }
  }

  Instruction* between(BasicBlock* from, BasicBlock* to) {
    Instruction*& point = points_[{from, to}];
    if (point != nullptr) return point;
    if (is_critical(from, to)) {
      from = SplitBlockPredecessors(to, from, ".count");
    } else if (from->getUniqueSuccessor() == nullptr) {
      return point = &*to->getFirstInsertionPt();
    }
    return point = from->getTerminator();
  }

  void add_counter(const Candidate& candidate) {
    const std::uint64_t counter = candidate.edge.counter;
    if (counter == no_counter) return;
    if (candidate.trips == nullptr) {
      Builder builder(candidate.before != nullptr ? candidate.before
                                                  : between(candidate.from, candidate.to));
      return description_.add_to_counter(builder, counter, builder.getInt64(1));
    }
    for (const Trips::Exit& exit : candidate.trips->exits) {
      Builder builder(between(exit.from, exit.to));
      description_.add_to_counter(builder, counter, exit.compute(builder));
    }
  }

  using Branch = std::pair<BasicBlock*, BasicBlock*>;

  Function& function_;
  CountedCode code_;
  Method method_;
  FunctionAnalysisManager& analyses_;
  Description description_;
  BlockFrequencyInfo* frequencies_ = nullptr;
  DenseMap<BasicBlock*, Nodes> nodes_;
  DenseMap<BasicBlock*, Trips> trips_;
  std::vector<Candidate> candidates_;
  DenseMap<Branch, std::size_t> branches_;  // in candidates_
  DenseMap<Branch, Instruction*> points_;
};

}  // namespace

void add_counters(Function& function, const Function& original, CountedCode code,
                  const ModuleFacts& facts, FunctionAnalysisManager& analyses) {
  Graph(function, original, std::move(code), facts, analyses).instrument();
  analyses.invalidate(function, PreservedAnalyses::none());
}

}  // namespace tierwise::regions
