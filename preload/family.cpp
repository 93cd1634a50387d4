#include "preload/family.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace tierwise::preload {
namespace {

constinit Family alone{};
constinit Family* current = &alone;

}  // namespace

void found_family() noexcept {
  const long page = syscall(SYS_mmap, nullptr, sizeof(Family), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0L);
  if (page != -1) current = reinterpret_cast<Family*>(page);
}

Family& family() noexcept { return *current; }

}  // namespace tierwise::preload
