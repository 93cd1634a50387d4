#include "preload/next.h"

#include <dlfcn.h>

namespace tierwise::preload {

void find_next() noexcept {
  const auto find = []<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(RTLD_NEXT, name));
  };
  // Filled aside, so that no block comes from one allocator and goes back to the stand-in.
  Next found;
  find(found.malloc, "malloc");
  find(found.calloc, "calloc");
  find(found.free, "free");
  find(found.realloc, "realloc");
  find(found.posix_memalign, "posix_memalign");
  find(found.aligned_alloc, "aligned_alloc");
  find(found.memalign, "memalign");
  find(found.valloc, "valloc");
  find(found.pvalloc, "pvalloc");
  find(found.malloc_usable_size, "malloc_usable_size");
  find(found.mmap, "mmap");
  find(found.munmap, "munmap");
  find(found.mremap, "mremap");
  find(found.madvise, "madvise");
  find(found.exit_at_once, "_exit");
  find(found.mprotect, "mprotect");
  find(found.clone, "clone");
  find(found.syscall, "syscall");
#if __GLIBC_PREREQ(2, 34)
  find(found.fork_without_handlers, "_Fork");
#endif
  find(found.dlopen, "dlopen");
  find(found.pthread_create, "pthread_create");
  find(found.register_atfork, "__register_atfork");
  next = found;
}

}  // namespace tierwise::preload
