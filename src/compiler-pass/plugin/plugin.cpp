// The part in LLVM: one pass before the optimiser, and one after it.
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/TargetParser/Triple.h>
#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

#include "base/config.h"
#include "compiler-pass/plugin/boundaries.h"
#include "compiler-pass/plugin/counters.h"

namespace tierwise::regions {
namespace {

cl::opt<Method> method("tierwise-counters", cl::init(Method::loops),
                       cl::desc("Which counters regions get"),
                       cl::values(clEnumValN(Method::none, "none", "none: regions are only timed"),
                                  clEnumValN(Method::blocks, "blocks", "one in each block"),
                                  clEnumValN(Method::tree, "tree",
                                             "on the edges outside a spanning tree"),
                                  clEnumValN(Method::loops, "loops", "those, moved out of loops")));

cl::opt<bool> exact_stack("tierwise-exact-stack",
                          cl::desc("Test the address of every access that might be to the stack"));

bool is_served(const Module& module) {
  const Triple target(module.getTargetTriple());
  return target.isOSLinux() && module.getDataLayout().getPointerSize() == sizeof(std::uint64_t);
}

struct Boundaries : PassInfoMixin<Boundaries> {
  static bool isRequired() { return true; }

  static PreservedAnalyses run(Module& module, ModuleAnalysisManager& /*analyses*/) {
    const auto treat = is_served(module) ? place_boundaries : drop_markers;
    for (Function& function : module) treat(function);
    return PreservedAnalyses::none();
  }
};

// Clang does not verify the IR, and a fault of ours must never become a wrong program.
void verify(const Module& module) {
  bool has_broken_debug_information = false;
  if (verifyModule(module, &errs(), &has_broken_debug_information)) {
    module.getContext().emitError(
        "tierwise-regions cannot instrument this file; build it without the plugin");
  }
}

// Inlining has brought a region together with code that cannot be copied.
void refuse_regions_in(const Function& function) {
  for (const Instruction& instruction : instructions(function)) {
    if (runtime_call_in(instruction) != "enter") continue;
    function.getContext().diagnose(DiagnosticInfoUnsupported(
        function,
        "inlining has put this region in one function with computed goto, asm goto or named labels "
        "in asm; keep them apart with noinline",
        instruction.getDebugLoc()));
  }
}

struct Counting : PassInfoMixin<Counting> {
  static bool isRequired() { return true; }

  static PreservedAnalyses run(Module& module, ModuleAnalysisManager& module_analyses) {
    constexpr StringLiteral done = "tierwise.counted";  // IR may be compiled a second time
    if (method == Method::none || !is_served(module) || module.getModuleFlag(done) != nullptr) {
      return PreservedAnalyses::all();
    }
    module.addModuleFlag(Module::Max, done, 1);
    auto& analyses =
        module_analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager();

    ModuleFacts facts{.method = method,
                      .exact_stack = exact_stack,
                      .known_arguments = find_known_arguments(module)};
    for (Function& function : module) {
      if (function.isDeclarationForLinker()) continue;
      if (can_copy(function) && !function.isPresplitCoroutine()) {
        facts.clones[&function] = nullptr;
      } else {
        refuse_regions_in(function);
      }
    }
    for (Function& function : module) guard_setjmps(function);
    for (auto& [original, clone] : facts.clones) clone = make_clone(*original);
    register_clones(module, facts.clones);
    for (const auto& [original, clone] : facts.clones) {
      for (Function* function : {clone, original}) {
        CountedCode code = make_counted_code(*function, function == clone);
        if (!code.blocks.empty())
          add_counters(*function, *original, std::move(code), facts, analyses);
      }
      if (original->getName() == "main") offer_whole_program(*original, *clone);
    }
    verify(module);
    return PreservedAnalyses::none();
  }
};

void register_passes(PassBuilder& builder) {
  builder.registerPipelineStartEPCallback(
      [](ModulePassManager& passes, auto...) { passes.addPass(Boundaries()); });
  builder.registerOptimizerLastEPCallback(
      [](ModulePassManager& passes, auto...) { passes.addPass(Counting()); });
}

}  // namespace
}  // namespace tierwise::regions

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "tierwise-regions", TIERWISE_VERSION,
          tierwise::regions::register_passes};
}
