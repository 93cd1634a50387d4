#include "compiler-pass/plugin/mix.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>

namespace tierwise::regions {
namespace {

using Accesses = SmallVector<Access, 2>;

// By the numbers of its arguments.
struct Copying {
  int length = -1;
  int source = -1;
  int target = -1;
};

// These stay calls under -fno-builtin and _FORTIFY_SOURCE, and for objects too large for the ISA.
Accesses accesses_of_library_call(CallBase& call, StringRef name) {
  if (name.ends_with("_chk") && name.consume_front("__")) name = name.drop_back(4);
  const auto roles = StringSwitch<Copying>(name)
                         .Case("memcpy", {2, 1, 0})
                         .Case("memmove", {2, 1, 0})
                         .Case("mempcpy", {2, 1, 0})
                         .Case("memset", {2, -1, 0})
                         .Case("bzero", {1, -1, 0})
                         .Case("__atomic_load", {0, 1, 2})
                         .Case("__atomic_store", {0, 2, 1})
                         .Case("__atomic_exchange", {0, 1, 1})
                         .Case("__atomic_compare_exchange", {0, 1, 1})
                         .Default({});
  const int last = std::max({roles.length, roles.source, roles.target});
  if (last < 0 || last >= static_cast<int>(call.arg_size())) return {};
  Value* length = call.getArgOperand(roles.length);
  if (!length->getType()->isIntegerTy()) return {};
  Accesses accesses{
      {.pointer = call.getArgOperand(roles.target), .is_write = true, .length = length}};
  if (roles.source >= 0) {
    accesses.push_back({.pointer = call.getArgOperand(roles.source), .length = length});
  }
  return accesses;
}

// The order of their operands differs between versions of LLVM, so most are found by their types.
Accesses accesses_of_masked(CallBase& call, StringRef name) {
  const auto operand = [&](auto is_wanted) -> Value* {
    const auto found =
        find_if(call.args(), [&](Value* value) { return is_wanted(value->getType()); });
    return found == call.arg_end() ? nullptr : found->get();
  };
  Access access{.is_write = call.getType()->isVoidTy(), .type = call.getType()};
  Value* bits =
      operand([](Type* type) { return type->isVectorTy() && type->isIntOrIntVectorTy(1); });
  if (name.starts_with("llvm.masked.")) {
    access.mask = bits;
    if (access.is_write) access.type = call.getArgOperand(0)->getType();
    access.pointer = call.getArgOperand(access.is_write ? 1 : 0);
    return {access};
  }
  if (!name.consume_front("llvm.x86.avx")) return {};
  if (name.starts_with("512.mask.gather") || name.starts_with("512.mask.scatter")) {
    access.mask = bits;
    if (access.is_write) access.type = call.getArgOperand(3)->getType();
  } else if (name.contains(".maskload.") || name.contains(".maskstore.")) {
    access.mask = call.getArgOperand(1);
    if (access.is_write) access.type = call.getArgOperand(2)->getType();
  } else if (name.starts_with("2.gather.")) {
    access.mask = call.getArgOperand(3);
    // There may be fewer indices than lanes.
    const auto lanes = [](Type* type) { return cast<FixedVectorType>(type)->getNumElements(); };
    access.type =
        FixedVectorType::get(access.type->getScalarType(),
                             std::min(lanes(access.type), lanes(call.getArgOperand(2)->getType())));
  }
  access.pointer = operand([](Type* type) { return type->isPointerTy(); });
  return access.mask == nullptr ? Accesses{} : Accesses{access};
}

Accesses accesses_of_callee(CallBase& call) {
  if (auto* block = dyn_cast<AnyMemIntrinsic>(&call)) {
    Accesses accesses{
        {.pointer = block->getRawDest(), .is_write = true, .length = block->getLength()}};
    if (auto* copy = dyn_cast<AnyMemTransferInst>(block)) {
      accesses.push_back({.pointer = copy->getRawSource(), .length = block->getLength()});
    }
    return accesses;
  }
  const Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration()) return {};
  return callee->isIntrinsic() ? accesses_of_masked(call, callee->getName())
                               : accesses_of_library_call(call, callee->getName());
}

// At -O0 every pointer passes through a variable. False unless all that is stored there is known.
bool add_stored_values(const Value* variable, SmallVectorImpl<const Value*>& values) {
  const auto is_plain_use = [&](const User* user) {
    const auto* store = dyn_cast<StoreInst>(user);
    return store != nullptr
               ? store->getValueOperand() != variable
               : isa<LoadInst>(user) || cast<Instruction>(user)->isLifetimeStartOrEnd();
  };
  if (!isa<AllocaInst>(variable) || !all_of(variable->users(), is_plain_use)) return false;
  for (const User* user : variable->users()) {
    if (const auto* store = dyn_cast<StoreInst>(user)) values.push_back(store->getValueOperand());
  }
  return true;
}

// False if `value` is not derived from others.
bool add_sources(const Value* value, SmallVectorImpl<const Value*>& sources) {
  if (const auto* load = dyn_cast<LoadInst>(value)) {
    return add_stored_values(load->getPointerOperand(), sources);
  }
  if (const auto* phi = dyn_cast<PHINode>(value)) {
    append_range(sources, phi->incoming_values());
  } else if (const auto* choice = dyn_cast<SelectInst>(value)) {
    sources.append({choice->getTrueValue(), choice->getFalseValue()});
  } else if (const auto* element = dyn_cast<GEPOperator>(value)) {
    sources.push_back(element->getPointerOperand());
  } else {
    const Value* base =
        value->getType()->isVectorTy() ? getSplatValue(value) : getUnderlyingObject(value, 1);
    if (base == nullptr || base == value) return false;
    sources.push_back(base);
  }
  return true;
}

// The objects that a pointer may point into; none if there are too many ways to look at.
SmallVector<const Value*> roots_of(const Value* pointer) {
  constexpr unsigned max_steps = 256;
  SmallVector<const Value*> roots;
  SmallVector<const Value*> pending{pointer};
  SmallPtrSet<const Value*, 16> seen;
  while (!pending.empty()) {
    const Value* value = pending.pop_back_val();
    if (isa<ConstantPointerNull, UndefValue>(value) || !seen.insert(value).second) continue;
    if (seen.size() > max_steps) return {};
    if (!add_sources(value, pending)) roots.push_back(value);
  }
  return roots;
}

// `function` is the one whose arguments are in `known`.
std::optional<std::uint64_t> certain_place(ArrayRef<const Value*> roots, const Function& function,
                                           const KnownArguments& known) {
  const auto place_of = [&](const Value* root) -> std::optional<std::uint64_t> {
    if (isa<AllocaInst>(root)) return place::stack;
    if (isa<GlobalValue>(root)) return place::rest;
    if (const auto* call = dyn_cast<CallBase>(root);
        call != nullptr && call->returnDoesNotAlias()) {
      return place::rest;
    }
    const auto* argument = dyn_cast<Argument>(root);
    if (argument == nullptr) return std::nullopt;
    if (argument->hasByValAttr()) return place::stack;
    const auto found = known.find(function.getArg(argument->getArgNo()));
    return found == known.end() ? std::nullopt : std::optional(found->second);
  };
  if (roots.empty() || !all_equal(map_range(roots, place_of))) return std::nullopt;
  return place_of(roots.front());
}

std::optional<std::uint64_t> place_in_all_calls(const Argument& argument,
                                                const KnownArguments& known) {
  SmallVector<std::optional<std::uint64_t>> places;
  for (const User* user : argument.getParent()->users()) {
    const auto* call = dyn_cast<CallBase>(user);
    if (call == nullptr) return std::nullopt;
    places.push_back(certain_place(roots_of(call->getArgOperand(argument.getArgNo())),
                                   *call->getFunction(), known));
  }
  return !places.empty() && all_equal(places) ? places.front() : std::nullopt;
}

}  // namespace

std::optional<std::uint64_t> Access::fixed_bytes(const DataLayout& layout) const {
  if (const auto* constant = dyn_cast_or_null<ConstantInt>(length)) return constant->getZExtValue();
  if (length != nullptr || mask != nullptr || type->isScalableTy()) return std::nullopt;
  return layout.getTypeStoreSize(type).getFixedValue();
}

Value* Access::compute_bytes(Builder& builder) const {
  const DataLayout& layout = builder.module().getDataLayout();
  Type* word = builder.getInt64Ty();
  if (length != nullptr) return builder.CreateZExtOrTrunc(length, word);
  if (mask == nullptr) return builder.CreateTypeSize(word, layout.getTypeStoreSize(type));

  auto* mask_type = cast<VectorType>(mask->getType());
  Value* bits = mask;
  if (!mask_type->isIntOrIntVectorTy(1)) {  // AVX looks at each lane's sign
    bits = builder.CreateIsNeg(builder.CreateBitCast(mask, VectorType::getInteger(mask_type)));
  }
  Value* lanes = nullptr;
  if (const auto* fixed = dyn_cast<FixedVectorType>(mask_type)) {
    const unsigned width = fixed->getNumElements();
    const unsigned used = std::min(width, cast<FixedVectorType>(type)->getNumElements());
    Value* packed = builder.CreateTrunc(builder.CreateBitCast(bits, builder.getIntNTy(width)),
                                        builder.getIntNTy(used));
    lanes = builder.CreateZExtOrTrunc(builder.CreateUnaryIntrinsic(Intrinsic::ctpop, packed), word);
  } else {
    lanes = builder.CreateAddReduce(builder.CreateZExt(bits, VectorType::get(word, mask_type)));
  }
  const std::uint64_t lane_size = layout.getTypeStoreSize(type->getScalarType()).getFixedValue();
  return builder.CreateMul(lanes, builder.getInt64(lane_size));
}

SmallVector<Access, 2> accesses_of(Instruction& instruction) {
  const auto update = [](Value* pointer, const Value* value) {
    return Accesses{{pointer, false, value->getType()}, {pointer, true, value->getType()}};
  };
  if (auto* load = dyn_cast<LoadInst>(&instruction)) {
    return {{load->getPointerOperand(), false, load->getType()}};
  }
  if (auto* store = dyn_cast<StoreInst>(&instruction)) {
    return {{store->getPointerOperand(), true, store->getValueOperand()->getType()}};
  }
  if (auto* atomic = dyn_cast<AtomicRMWInst>(&instruction)) {
    return update(atomic->getPointerOperand(), atomic->getValOperand());
  }
  if (auto* atomic = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
    return update(atomic->getPointerOperand(), atomic->getNewValOperand());
  }
  auto* call = dyn_cast<CallBase>(&instruction);
  if (call == nullptr) return {};
  Accesses accesses = accesses_of_callee(*call);
  for (unsigned index = 0; index < call->arg_size(); ++index) {
    if (!call->isByValArgument(index)) continue;
    Type* type = call->getParamByValType(index);
    accesses.append({{call->getArgOperand(index), false, type}, {nullptr, true, type}});
  }
  return accesses;
}

bool is_access(CallBase& call) { return !accesses_of_callee(call).empty(); }

void add_operation(Instruction& instruction, Shape::Block& block) {
  const auto is_floating = [](const Value* value) { return value->getType()->isFPOrFPVectorTy(); };
  const bool floating = is_floating(&instruction) || any_of(instruction.operands(), is_floating);
  bool computes = isa<BinaryOperator, UnaryOperator, CmpInst, SelectInst>(instruction) ||
                  (floating && isa<CastInst>(instruction) && !isa<BitCastInst>(instruction));
  if (const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction)) {
    computes = intrinsic->doesNotAccessMemory() && !intrinsic->isAssumeLikeIntrinsic() &&
               !intrinsic->getType()->isPointerTy();
  } else if (auto* call = dyn_cast<CallBase>(&instruction)) {
    if (!call->isInlineAsm() && !is_access(*call) && runtime_call_in(*call).empty())
      ++block.control;
  } else if (instruction.isTerminator() &&
             (isa<ReturnInst>(instruction) || instruction.getNumSuccessors() > 1)) {
    ++block.control;
  }
  if (computes) ++(floating ? block.floating : block.integer);
}

KnownArguments find_known_arguments(const Module& module) {
  constexpr unsigned levels_of_calls = 3;
  KnownArguments known;
  for (unsigned level = 0; level < levels_of_calls; ++level) {
    for (const Function& function : module) {
      if (!function.hasLocalLinkage() || function.hasAddressTaken()) continue;
      for (const Argument& argument : function.args()) {
        if (!argument.getType()->isPointerTy() || known.contains(&argument)) continue;
        if (const auto place = place_in_all_calls(argument, known)) known[&argument] = *place;
      }
    }
  }
  return known;
}

std::uint64_t Places::of(const Value* pointer) {
  if (pointer == nullptr) return place::stack;
  const SmallVector<const Value*> roots = roots_of(pointer);
  if (const auto place = certain_place(roots, original_, known_)) return *place;
  const auto is_argument = [](const Value* root) {
    return isa<Argument>(root) && root->getType()->isPointerTy() &&
           !cast<Argument>(root)->hasByValAttr();
  };
  const auto is_visible = [&](const Value* root) {
    return is_argument(root) || certain_place(root, original_, known_);
  };
  // Arguments that take each other's turns, as a range's two ends do, lie in one place as a rule.
  if (roots.empty() || !all_of(roots, is_argument) || (tests_all_ && roots.size() > 1)) {
    const bool is_doubtful =
        any_of(roots, [](const Value* root) { return isa<AllocaInst>(root); }) ||
        (!roots.empty() && all_of(roots, is_visible));
    return (tests_all_ || is_doubtful) && pointer->getType()->isPointerTy() ? place::by_address
                                                                            : place::rest;
  }
  const auto* argument = cast<Argument>(roots.front());
  const std::size_t index = find(tested_, argument->getArgNo()) - tested_.begin();
  if (place::first_argument + index == place::end) return place::rest;
  if (index == tested_.size()) tested_.push_back(argument->getArgNo());
  return place::first_argument + index;
}

}  // namespace tierwise::regions
