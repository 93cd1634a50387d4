// The executable and libraries of this process. Use these under Exclusive.
//
// Calling dlopen from a hook would change the run path that it searches, and dl_iterate_phdr takes
// a lock that the program may hold. But the loader allocates through our hooks after it maps a
// module and before the module's code runs, and frees its link_map after unmapping it. So we read
// its list then.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "trace/ids.h"

struct link_map;

namespace tierwise::preload {

// A file keeps its Module, and so its id, when it is unloaded and loaded again.
struct Module {
  ModuleId id{};
  const char* path = "";
  const char* name = "";  // the end of `path`
  // In hex. A file that has none gets "x" and a hash of its code.
  std::array<char, 41> build_id{};
  // The C library, language runtimes, allocators and Tierwise. Their frames are no part of a site,
  // so a plan outlives their upgrades.
  bool is_runtime = false;
  bool is_allocator = false;        // what it maps, it hands out through malloc
  bool is_known_allocator = false;  // by its name, with the C library
  bool is_ours = false;

  const link_map* link = nullptr;  // null while it is not loaded
  std::uintptr_t bias = 0;
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  std::uintptr_t eh_frame_header = 0;
  bool walked = false;  // remembered stacks hold addresses from its present range

  [[nodiscard]] bool holds(std::uintptr_t address) const { return address - start < end - start; }
};

// By id, so the executable is the first.
std::span<Module* const> modules() noexcept;

Module* module_at(std::uintptr_t address) noexcept;
const Module* dynamic_loader() noexcept;
const Module* own_module() noexcept;

template <class Function>
Module* module_of(Function* function) noexcept {
  return module_at(reinterpret_cast<std::uintptr_t>(function));
}

void find_first_modules() noexcept;

// Tells the observer.
void find_new_modules() noexcept;

// The module that has just been unloaded, if this was its link_map.
const Module* notice_unloading(const void* freed_by_loader) noexcept;

}  // namespace tierwise::preload
