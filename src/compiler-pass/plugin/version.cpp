// LLVM has no stable ABI: in any other version of clang, the plugin would crash.
#include <llvm-c/Core.h>
#include <llvm/Config/llvm-config.h>

#include <cstdio>
#include <cstdlib>

namespace {

// Before any other constructor of ours calls into LLVM.
[[gnu::constructor(101)]] void check_version() {
  unsigned major = 0;
  LLVMGetVersion(&major, nullptr, nullptr);
  if (major == LLVM_VERSION_MAJOR) return;
  std::fprintf(stderr,
               "tierwise: the plugin is for clang %d, and this is clang %u; use the one that "
               "`pkg-config --variable clang tierwise-regions` names\n",
               LLVM_VERSION_MAJOR, major);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace
