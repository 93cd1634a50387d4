#include "backends/memkind.h"

#include <algorithm>
#include <bit>

#include "backends/library.h"
#include "backends/policies.h"

namespace tierwise::backends {
namespace {

struct Kind {
  const char* symbol;
  const char* all_nodes;
  const char* memory;
  const char* variable;
};

// The plain kinds bind, and get some process killed when their node is full.
constexpr Kind high_bandwidth{"MEMKIND_HBW_PREFERRED", "memkind_hbw_all_get_mbind_nodemask",
                              "high-bandwidth memory", "MEMKIND_HBW_NODES"};
constexpr Kind dax_kmem{"MEMKIND_DAX_KMEM_PREFERRED", "memkind_dax_kmem_all_get_mbind_nodemask",
                        "DAX memory that is online as a node", "MEMKIND_DAX_KMEM_NODES"};

}  // namespace

Memkind::Memkind(plan::Backend backend) {
  const Kind& kind = backend == plan::Backend::dax_kmem ? dax_kmem : high_bandwidth;
  const Library library("libmemkind.so.0");
  // Its destructor destroys the heap, which other threads and later destructors still use.
  library.never_finish();
  const auto load = [&]<class Function>(Function*& function, const char* name) {
    function = library.find<Function>(name);
  };
  load(malloc_, "memkind_malloc");
  load(calloc_, "memkind_calloc");
  load(posix_memalign_, "memkind_posix_memalign");
  load(free_, "memkind_free");
  load(usable_size_, "memkind_malloc_usable_size");
  kind_ = *library.find<memkind*>(kind.symbol);
  NodeMask all;
  if (library.find<int(memkind*)>("memkind_check_available")(kind_) != 0 ||
      library.find<int(memkind*, unsigned long*, unsigned long)>(kind.all_nodes)(
          kind_, all.words.data(), plan::max_nodes) != 0) {
    throw Error(std::string("memkind finds no ") + kind.memory,
                std::string("name its nodes in ") + kind.variable + ", or choose another back end");
  }
  nodes_ = all.list();
  // This has memkind set itself up, which opens files, before the program runs.
  void* const first = allocate(page_size());
  if (first == nullptr) {
    throw Error(std::string("memkind cannot allocate ") + kind.memory,
                "check the cpuset and that mbind is allowed, or choose another back end");
  }
  free(first);
}

void* Memkind::allocate(std::size_t size, std::size_t alignment, bool zeroed) const {
  if (zeroed) return calloc_(kind_, 1, size);
  if (alignment == 0) return malloc_(kind_, size);
  // What a wrong alignment means is for the program's allocator to say.
  if (!std::has_single_bit(alignment)) return nullptr;
  void* block = nullptr;
  alignment = std::max(alignment, alignof(std::max_align_t));
  return posix_memalign_(kind_, &block, alignment, size) == 0 ? block : nullptr;
}

}  // namespace tierwise::backends
