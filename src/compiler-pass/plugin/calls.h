// Leads the calls of counted code to counted code, in this thread and in those that it starts.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InstrTypes.h>

namespace llvm {
class TargetLibraryInfo;
}

namespace tierwise::regions {

using Clones = llvm::MapVector<llvm::Function*, llvm::Function*>;

enum class Route : std::uint8_t {
  none,       // runs no code but its own
  lost,       // to code without a clone
  direct,     // to a clone in this file
  looked_up,  // to whatever clone the runtime knows for the address
  team,
  task,
  thread,
  std_thread,
};

Route route_of(llvm::CallBase& call, const Clones& clones, const llvm::TargetLibraryInfo& library);

// For the list of calls that were not followed.
std::string callee_name(const llvm::CallBase& call);

inline bool can_fail(Route route) {
  return route == Route::looked_up || route == Route::thread || route == Route::std_thread;
}

// May replace the call. `failures` is a counter's address, if the route can fail.
void redirect(llvm::CallBase& call, Route route, const Clones& clones, llvm::Value* failures);

// Tells the runtime of the clones that other files and indirect calls may need.
void register_clones(llvm::Module& module, const Clones& clones);

// Makes main run its clone when the whole program is to be counted.
void offer_whole_program(llvm::Function& main, llvm::Function& clone);

}  // namespace tierwise::regions
