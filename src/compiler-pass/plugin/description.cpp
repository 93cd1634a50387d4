#include "compiler-pass/plugin/description.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/xxhash.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace tierwise::regions {
namespace {

// Roughly what our code comes to on x86-64, for the correction of times.
constexpr unsigned lookup_instructions = 7;
constexpr unsigned stack_test_instructions = 10;
constexpr unsigned follow_instructions = 20;
constexpr unsigned remembered_call_instructions = 3;
constexpr unsigned size_instructions = 2;

// Code that was inlined from the system's headers stands where the program called it.
const DILocation* users_location(const Instruction& instruction) {
  const DILocation* at = instruction.getDebugLoc().get();
  while (at != nullptr && at->getInlinedAt() != nullptr && at->getFilename().starts_with("/usr/")) {
    at = at->getInlinedAt();
  }
  return at != nullptr && at->getLine() != 0 ? at : nullptr;
}

// 1 or 0.
Value* test_for_stack(Builder& builder, Value* lookup, Value* pointer) {
  Value* address = builder.CreatePtrToInt(builder.CreateFreeze(pointer), builder.getInt64Ty());
  const auto is_in_stack = [&](unsigned index) {
    const std::size_t range = offsetof(Lookup, stacks) + (index * sizeof(AddressRange));
    Value* low = builder.load_word(lookup, range + offsetof(AddressRange, low));
    Value* size = builder.load_word(lookup, range + offsetof(AddressRange, size));
    return builder.CreateICmpULT(builder.CreateSub(address, low), size);
  };
  Value* is_in_own = is_in_stack(0);
  return builder.CreateZExt(builder.CreateOr(is_in_own, is_in_stack(1)), builder.getInt64Ty());
}

}  // namespace

Description::Description(Function& function, const Function& original, const ModuleFacts& facts,
                         const TargetLibraryInfo& library)
    : function_(function),
      facts_(facts),
      library_(library),
      places_(original, facts.known_arguments, facts.exact_stack) {
  Builder builder(&function.getEntryBlock().front());
  counters_ = builder.CreateAlloca(builder.getPtrTy());
  const auto [symbol, suffix] = original.getName().split('.');
  shape.function = demangle(symbol) + (suffix.empty() ? "" : "." + suffix.str());
  shape.file = function.getParent()->getSourceFileName();
  if (const DISubprogram* source = original.getSubprogram()) {
    shape.file = source->getFilename();
    shape.line = source->getLine();
  }
  text(shape.file);  // the default for blocks and calls
}

std::uint64_t Description::text(StringRef text) {
  const auto [entry, is_new] = texts_.try_emplace(text, shape.texts.size());
  if (is_new) shape.texts.emplace_back(text);
  return entry->second;
}

void Description::add_block(Shape::Block block, ArrayRef<Instruction*> instructions) {
  for (Instruction* instruction : instructions) {
    add_operation(*instruction, block);
    for (const Access& access : accesses_of(*instruction)) add_access(block, *instruction, access);
    if (auto* call = dyn_cast<CallBase>(instruction)) add_call(block, *call);
  }
  if (block.integer + block.floating + block.control == 0 && block.accesses.empty() &&
      block.calls.empty()) {
    return;
  }
  add_lines(block, instructions);
  shape.blocks.push_back(std::move(block));
}

// Inlining mixes functions in a block. Its lines are those of the one that it has most of.
void Description::add_lines(Shape::Block& block, ArrayRef<Instruction*> instructions) {
  MapVector<std::pair<const DISubprogram*, StringRef>, SmallVector<unsigned>> lines;
  for (const Instruction* instruction : instructions) {
    const DILocation* at = isa<PHINode>(instruction) ? nullptr : users_location(*instruction);
    if (at == nullptr) continue;
    lines[{at->getScope()->getSubprogram(), at->getFilename()}].push_back(at->getLine());
  }
  if (lines.empty()) return;
  const auto& [source, most] = *llvm::max_element(lines, [](const auto& left, const auto& right) {
    return left.second.size() < right.second.size();
  });
  block.file = text(source.second);
  block.first_line = *llvm::min_element(most);
  block.last_line = *llvm::max_element(most);
}

void Description::add_access(Shape::Block& block, Instruction& instruction, const Access& access) {
  const Shape::Accesses kind{.place = places_.of(access.pointer), .is_write = access.is_write};
  auto alike = find_if(block.accesses, [&](const Shape::Accesses& other) {
    return other.place == kind.place && other.is_write == kind.is_write;
  });
  if (alike == block.accesses.end()) alike = block.accesses.insert(alike, kind);
  ++alike->count;
  if (const auto bytes = access.fixed_bytes(function_.getParent()->getDataLayout())) {
    alike->bytes += *bytes;
  } else {
    if (alike->counter == no_counter) alike->counter = new_counter();
    block.added += size_instructions;
  }
  if (kind.place == place::by_address) {
    if (alike->stack_count_counter == no_counter) {
      alike->stack_count_counter = new_counter();
      alike->stack_bytes_counter = new_counter();
    }
    block.added += stack_test_instructions + (2 * size_instructions);
  }
  if (alike->counter != no_counter || kind.place == place::by_address) {
    varying_.emplace_back(&instruction, access, *alike);
  }
}

void Description::add_call(Shape::Block& block, CallBase& call) {
  const Route route = route_of(call, facts_.clones, library_);
  const std::uint64_t counter = can_fail(route) ? new_counter() : no_counter;
  calls_.emplace_back(&call, route, counter);
  if (can_fail(route)) {
    block.added += call.isIndirectCall() ? follow_instructions : remembered_call_instructions;
  }
  if (route != Route::lost && !can_fail(route)) return;
  Shape::Call& listed = block.calls.emplace_back(text(callee_name(call)), 0, 0, counter);
  if (const DILocation* at = users_location(call)) {
    listed.file = text(at->getFilename());
    listed.line = at->getLine();
  }
}

Value* Description::address_of(Builder& builder, std::uint64_t counter) {
  return builder.at_offset(builder.CreateLoad(builder.getPtrTy(), counters_),
                           (counter - 1) * sizeof(std::uint64_t));
}

void Description::add_to_counter(Builder& builder, std::uint64_t counter, Value* amount) {
  Value* address = address_of(builder, counter);
  builder.CreateStore(builder.CreateAdd(builder.load_word(address, 0), amount), address);
}

unsigned Description::entrance_instructions() const {
  return lookup_instructions + (stack_test_instructions * places_.tested().size());
}

void Description::count_varying(Builder& builder, const Access& access,
                                const Shape::Accesses& counters) {
  Value* bytes = access.compute_bytes(builder);
  if (!access.fixed_bytes(builder.module().getDataLayout())) {
    add_to_counter(builder, counters.counter, bytes);
  }
  if (counters.place != place::by_address) return;
  Value* bit = test_for_stack(builder, builder.load_lookup(), access.pointer);
  add_to_counter(builder, counters.stack_count_counter, bit);
  add_to_counter(builder, counters.stack_bytes_counter, builder.CreateMul(bit, bytes));
}

Value* Description::test_arguments(Builder& builder, Value* lookup) {
  Value* bits = builder.getInt64(0);
  for (const unsigned number : reverse(places_.tested())) {
    Value* bit = test_for_stack(builder, lookup, function_.getArg(number));
    bits = builder.CreateOr(builder.CreateShl(bits, 1), bit);
  }
  return bits;
}

void Description::find_counters(BasicBlock& entrance, Value* site, std::uint64_t slot) {
  Instruction* end = entrance.getTerminator();
  Builder builder(end);
  Value* lookup = builder.load_lookup();
  Value* on_stack = test_arguments(builder, lookup);
  const auto field = [&](std::size_t offset) {
    return builder.at_offset(lookup, offsetof(Lookup, slots) + (slot * sizeof(Slot)) + offset);
  };
  Value* id = builder.load_word(site, offsetof(FunctionSite, id));
  Value* misses = builder.CreateICmpNE(builder.load_word(field(offsetof(Slot, function)), 0), id);
  if (!places_.tested().empty()) {
    Value* cached = builder.load_word(field(offsetof(Slot, on_stack)), 0);
    misses = builder.CreateOr(misses, builder.CreateICmpNE(cached, on_stack));
  }
  builder.CreateStore(builder.CreateLoad(builder.getPtrTy(), field(offsetof(Slot, counters))),
                      counters_);
  Builder slow(SplitBlockAndInsertIfThen(
      misses, end, false, MDBuilder(function_.getContext()).createUnlikelyBranchWeights()));
  slow.CreateStore(slow.call_runtime("counters", slow.getPtrTy(), {site, on_stack}), counters_);
}

void Description::finish(ArrayRef<BasicBlock*> entrances) {
  for (const auto& [instruction, access, counters] : varying_) {
    Builder builder(instruction);
    count_varying(builder, access, counters);
  }
  for (const auto& [call, route, counter] : calls_) {
    Builder builder(call);
    redirect(*call, route, facts_.clones,
             counter == no_counter ? nullptr : address_of(builder, counter));
  }

  std::string bytes;
  encode(shape, bytes);
  const std::uint64_t slot = xxh3_64bits(function_.getName()) % slot_count;
  Builder builder(counters_);
  Constant* spare = Constant::getNullValue(ArrayType::get(builder.getInt64Ty(), shape.counters));
  Constant* fields = ConstantStruct::getAnon(
      {builder.getInt64(no_id), builder.getInt64(slot), builder.getInt64(shape.counters),
       builder.own_data(spare, false), builder.own_data(builder.text(bytes), true),
       builder.getInt64(bytes.size())});
  Value* site = builder.own_data(fields, false);
  for (BasicBlock* entrance : entrances) find_counters(*entrance, site, slot);
  DominatorTree dominators(function_);
  PromoteMemToReg(counters_, dominators);
}

}  // namespace tierwise::regions
