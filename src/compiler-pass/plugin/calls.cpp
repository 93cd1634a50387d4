#include "compiler-pass/plugin/calls.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "compiler-pass/file_format.h"
#include "compiler-pass/plugin/copies.h"
#include "compiler-pass/plugin/mix.h"

namespace tierwise::regions {
namespace {

// Operands of __kmpc_fork_call and of __kmpc_omp_task_alloc.
constexpr unsigned team_argument_count = 1;
constexpr unsigned team_body = 2;
constexpr unsigned task_size = 3;
constexpr unsigned task_body = 5;

// Neither the linker nor the loader can put another definition in its place.
bool is_final(const Function& function) {
  return function.hasLocalLinkage() || (function.isDSOLocal() && function.hasExternalLinkage());
}

Function* clone_of(Value* callee, const Clones& clones) {
  auto* function = dyn_cast<Function>(callee);
  return function == nullptr ? nullptr : clones.lookup(function);
}

bool touches_unknown_memory(const CallBase& call) {
  const auto is_pointer = [](const Value* value) { return value->getType()->isPtrOrPtrVectorTy(); };
  if (!call.mayReadOrWriteMemory() || none_of(call.args(), is_pointer)) return false;
  if (call.isInlineAsm()) return !cast<InlineAsm>(call.getCalledOperand())->getAsmString().empty();
  return call.getCalledFunction()->isTargetIntrinsic() || isa<VPIntrinsic>(call);
}

std::optional<Route> route_to_workers(CallBase& call, StringRef name, const Clones& clones) {
  const auto has_clone = [&](unsigned operand) {
    return isa<CallInst>(call) && operand < call.arg_size() &&
           clone_of(call.getArgOperand(operand), clones) != nullptr;
  };
  if ((name == "__kmpc_fork_call" || name == "__kmpc_fork_teams") && has_clone(team_body)) {
    return Route::team;
  }
  if (name == "__kmpc_omp_task_alloc" && has_clone(task_body) &&
      isa<ConstantInt>(call.getArgOperand(task_size))) {
    return Route::task;
  }
  if (name == "pthread_create" && isa<CallInst>(call) && call.arg_size() == 4) return Route::thread;
  if (name.starts_with("_ZNSt6thread15_M_start_threadESt10unique_ptr")) return Route::std_thread;
  return std::nullopt;
}

Function* make_helper(FunctionType* type, const Twine& name, Module& module) {
  Function* helper =
      Function::createWithDefaultAttr(type, GlobalValue::InternalLinkage, 0, name, &module);
  helper->setUWTableKind(UWTableKind::Default);
  BasicBlock::Create(module.getContext(), "", helper);
  return helper;
}

// Completes `worker`, which runs `body` as a part of the region that `lender` is the Lookup of.
void work_for(Function& worker, Value* lender, Function& body, ArrayRef<Value*> arguments) {
  Builder builder(&worker.getEntryBlock());
  Value* depth = builder.call_runtime("join", builder.getInt64Ty(), lender);
  CallInst* result = builder.CreateCall(&body, arguments);
  result->setAttributes(body.getAttributes().removeFnAttributes(body.getContext()));
  builder.call_runtime("unwind", builder.getInt64Ty(), depth);
  builder.CreateRet(result->getType()->isVoidTy() ? nullptr : result);
}

// The region travels as one more argument.
void redirect_team(CallBase& call, Function& body) {
  Builder builder(&call);
  SmallVector<Type*> types(body.getFunctionType()->params());
  types.push_back(builder.getPtrTy());
  Function* worker = make_helper(FunctionType::get(body.getReturnType(), types, false),
                                 body.getName() + ".worker", builder.module());
  worker->setComdat(call.getFunction()->getComdat());
  SmallVector<Value*> arguments(make_pointer_range(worker->args()));
  Value* lender = arguments.pop_back_val();
  work_for(*worker, lender, body, arguments);

  SmallVector<Value*> operands(call.args());
  operands[team_argument_count] =
      builder.CreateAdd(operands[team_argument_count], builder.getInt32(1));
  operands[team_body] = worker;
  operands.push_back(builder.load_lookup());
  builder.CreateCall(call.getFunctionType(), call.getCalledOperand(), operands)
      ->setAttributes(call.getAttributes());
  call.eraseFromParent();
}

// The region travels behind the task's private data.
void redirect_task(CallBase& call, Function& body) {
  auto* size = cast<ConstantInt>(call.getArgOperand(task_size));
  const std::uint64_t offset = alignTo(size->getZExtValue(), sizeof(void*));
  Function* worker =
      make_helper(body.getFunctionType(), body.getName() + ".worker", *call.getModule());
  worker->setComdat(call.getFunction()->getComdat());
  Builder inside(&worker->getEntryBlock());
  Value* lender = inside.CreateLoad(inside.getPtrTy(), inside.at_offset(worker->getArg(1), offset));
  work_for(*worker, lender, body, {worker->getArg(0), worker->getArg(1)});

  call.setArgOperand(task_size, ConstantInt::get(size->getType(), offset + sizeof(void*)));
  call.setArgOperand(task_body, worker);
  Builder after(call.getNextNode());
  after.CreateStore(after.load_lookup(), after.at_offset(&call, offset));
}

void redirect_thread(CallBase& call, Value* failures) {
  SmallVector<Value*> operands(call.args());
  operands.push_back(failures);
  call.replaceAllUsesWith(Builder(&call).call_runtime("create_thread", call.getType(), operands));
  call.eraseFromParent();
}

Value* follow(Builder& builder, Value* callee, Value* failures) {
  return builder.call_runtime("follow", builder.getPtrTy(), {callee, failures});
}

// A name stays bound to one function, so the call remembers its clone once it has found one.
Value* follow_once(CallBase& call, Value* failures) {
  Builder builder(&call);
  Constant* none = ConstantPointerNull::get(builder.getPtrTy());
  Value* memory = builder.own_data(none, false);
  LoadInst* known = builder.CreateLoad(builder.getPtrTy(), memory);
  known->setAtomic(AtomicOrdering::Monotonic);
  Builder slow(
      SplitBlockAndInsertIfThen(builder.CreateIsNull(known), &call, false,
                                MDBuilder(call.getContext()).createUnlikelyBranchWeights()));
  Value* found = follow(slow, call.getCalledOperand(), failures);
  // Storing after each failure would make threads fight over the cache line.
  Builder success(SplitBlockAndInsertIfThen(slow.CreateICmpNE(found, call.getCalledOperand()),
                                            slow.GetInsertPoint(), false));
  success.CreateStore(found, memory)->setAtomic(AtomicOrdering::Monotonic);
  PHINode* callee = Builder(&call).CreatePHI(builder.getPtrTy(), 2);
  for (BasicBlock* from : predecessors(call.getParent())) {
    callee->addIncoming(from == known->getParent() ? known : found, from);
  }
  return callee;
}

Function* make_registration(Module& module, StringRef what) {
  Function* function = make_helper(FunctionType::get(Type::getVoidTy(module.getContext()), false),
                                   "tierwise." + what, module);
  Builder builder(&function->getEntryBlock());
  SmallVector<Value*> bounds;
  for (const char* name : {"__start_tierwise_clones", "__stop_tierwise_clones"}) {
    auto* bound = cast<GlobalVariable>(module.getOrInsertGlobal(name, builder.getInt8Ty()));
    bound->setLinkage(GlobalValue::ExternalWeakLinkage);
    bound->setVisibility(GlobalValue::HiddenVisibility);
    bounds.push_back(bound);
  }
  builder.call_runtime(what, builder.getVoidTy(), bounds);
  builder.CreateRetVoid();
  return function;
}

}  // namespace

Route route_of(CallBase& call, const Clones& clones, const TargetLibraryInfo& library) {
  if (is_access(call) || !runtime_call_in(call).empty()) return Route::none;
  if (call.isInlineAsm() || isa<IntrinsicInst>(call)) {
    return touches_unknown_memory(call) ? Route::lost : Route::none;
  }
  if (call.hasFnAttr(Attribute::ReturnsTwice)) return Route::lost;
  auto* callee = dyn_cast<Function>(call.getCalledOperand());
  if (callee == nullptr) return Route::looked_up;
  if (!callee->isDeclarationForLinker()) {
    if (!is_final(*callee)) return Route::looked_up;
    return clones.contains(callee) ? Route::direct : Route::lost;
  }
  const StringRef name = callee->getName();
  if (const auto route = route_to_workers(call, name, clones)) return *route;
  LibFunc known{};
  const bool is_system = library.getLibFunc(*callee, known) || name.starts_with("__kmpc_");
  return is_system ? Route::lost : Route::looked_up;
}

std::string callee_name(const CallBase& call) {
  if (call.isInlineAsm()) return "(assembly)";
  const auto* callee = dyn_cast<GlobalValue>(call.getCalledOperand());
  return callee == nullptr ? "(indirect)" : demangle(callee->getName());
}

void redirect(CallBase& call, Route route, const Clones& clones, Value* failures) {
  if (route == Route::none || route == Route::lost) return;
  call.removeFnAttr(Attribute::Memory);
  call.removeFnAttr(Attribute::Speculatable);
  Builder builder(&call);
  switch (route) {
    case Route::direct:
      return call.setCalledOperand(clone_of(call.getCalledOperand(), clones));
    case Route::team:
      return redirect_team(call, *clone_of(call.getArgOperand(team_body), clones));
    case Route::task:
      return redirect_task(call, *clone_of(call.getArgOperand(task_body), clones));
    case Route::thread:
      return redirect_thread(call, failures);
    case Route::std_thread:
      builder.call_runtime("wrap_std_thread", builder.getVoidTy(),
                           {call.getArgOperand(1), failures});
      return;
    default:
      call.setCalledOperand(isa<Function>(call.getCalledOperand())
                                ? follow_once(call, failures)
                                : follow(builder, call.getCalledOperand(), failures));
  }
}

void register_clones(Module& module, const Clones& clones) {
  SmallVector<GlobalValue*> pairs;
  for (const auto& [original, clone] : clones) {
    if (original->hasLocalLinkage() && !original->hasAddressTaken()) continue;
    // The address of this very body: its name may come to stand for another.
    Constant* body = original;
    if (!is_final(*original)) {
      body = GlobalAlias::create(GlobalValue::PrivateLinkage, "tierwise", original);
    }
    GlobalVariable* pair =
        Builder(&original->getEntryBlock()).own_data(ConstantStruct::getAnon({body, clone}), false);
    pair->setSection("tierwise_clones");
    pair->setAlignment(Align(alignof(ClonePair)));
    pair->setMetadata(LLVMContext::MD_associated,
                      MDNode::get(module.getContext(), ValueAsMetadata::get(original)));
    pairs.push_back(pair);
  }
  appendToCompilerUsed(module, pairs);
  constexpr int before_the_programs = 1;
  appendToGlobalCtors(module, make_registration(module, "register_v1"), before_the_programs);
  appendToGlobalDtors(module, make_registration(module, "unregister"), before_the_programs);
}

void offer_whole_program(Function& main, Function& clone) {
  BasicBlock* body = split_entry(main);
  Builder counted(BasicBlock::Create(main.getContext(), "whole", &main));
  CallInst* status =
      counted.CreateCall(&clone, SmallVector<Value*>(make_pointer_range(main.args())));
  status->setIsNoInline();
  counted.CreateRet(status->getType()->isVoidTy() ? nullptr : status);
  main.removeFnAttr(Attribute::Memory);
  main.removeFnAttr(Attribute::NoReturn);

  Instruction* old_end = main.getEntryBlock().getTerminator();
  Builder entry(old_end);
  const DISubprogram* source = main.getSubprogram();
  Value* site =
      entry.region_site(whole_program_name, source != nullptr ? source->getFilename() : "",
                        source != nullptr ? source->getLine() : 0);
  Value* is_counted = entry.call_runtime("enter_main", entry.getInt64Ty(), site);
  entry.CreateCondBr(entry.CreateIsNotNull(is_counted), counted.GetInsertBlock(), body);
  old_end->eraseFromParent();
}

}  // namespace tierwise::regions
