// How generated code names the runtime (see runtime/entry_points.h) and describes itself to it.
#pragma once

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "compiler-pass/abi.h"

namespace tierwise::regions {

using namespace llvm;

inline constexpr StringLiteral runtime_prefix = "__tierwise_";

// Our code in a function with debug information must have a place in it.
class Builder : public IRBuilder<> {
 public:
  explicit Builder(Instruction* before) : IRBuilder(before) { ensure_location(); }
  explicit Builder(BasicBlock* at_end) : IRBuilder(at_end) { ensure_location(); }

  [[nodiscard]] Module& module() const { return *GetInsertBlock()->getModule(); }

  CallInst* call_runtime(StringRef name, Type* result, ArrayRef<Value*> arguments) {
    SmallVector<Type*> types;
    for (const Value* argument : arguments) types.push_back(argument->getType());
    const auto attributes =
        AttributeList::get(getContext(), AttributeList::FunctionIndex, {Attribute::NoUnwind});
    return CreateCall(
        module().getOrInsertFunction((runtime_prefix + name).str(),
                                     FunctionType::get(result, types, false), attributes),
        arguments);
  }

  Value* at_offset(Value* base, std::uint64_t offset) {
    return CreateConstGEP1_64(getInt8Ty(), base, offset);
  }

  Value* load_word(Value* base, std::uint64_t offset) {
    return CreateLoad(getInt64Ty(), at_offset(base, offset));
  }

  // The thread's current Lookup.
  Value* load_lookup() {
    auto* variable = cast<GlobalVariable>(
        module().getOrInsertGlobal((runtime_prefix + "lookup").str(), getPtrTy()));
    variable->setThreadLocalMode(GlobalValue::InitialExecTLSModel);
    return CreateLoad(getPtrTy(), CreateThreadLocalAddress(variable));
  }

  // Data that the linker keeps or drops together with the function at hand.
  [[nodiscard]] GlobalVariable* own_data(Constant* value, bool is_constant) const {
    GlobalVariable* data = shared_data(value, is_constant);
    data->setComdat(GetInsertBlock()->getParent()->getComdat());
    return data;
  }

  // Data that inlining may take to other functions.
  [[nodiscard]] GlobalVariable* shared_data(Constant* value, bool is_constant) const {
    return new GlobalVariable(module(), value->getType(), is_constant, GlobalValue::PrivateLinkage,
                              value, "tierwise");
  }

  Constant* text(StringRef bytes) { return ConstantDataArray::getString(getContext(), bytes); }

  GlobalVariable* region_site(StringRef name, StringRef file, unsigned line) {
    return shared_data(ConstantStruct::getAnon({getInt64(no_id), shared_data(text(name), true),
                                                shared_data(text(file), true), getInt64(line)}),
                       false);
  }

 private:
  void ensure_location() {
    DISubprogram* scope = GetInsertBlock()->getParent()->getSubprogram();
    if (scope != nullptr && !getCurrentDebugLocation()) {
      SetCurrentDebugLocation(DILocation::get(getContext(), 0, 0, scope));
    }
  }
};

// "enter" for a call of __tierwise_enter; empty for what is no call of the runtime.
inline StringRef runtime_call_in(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (call == nullptr || call->getCalledFunction() == nullptr) return {};
  StringRef name = call->getCalledFunction()->getName();
  return name.consume_front(runtime_prefix) ? name : StringRef();
}

}  // namespace tierwise::regions
