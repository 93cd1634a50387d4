#include "preload/place/redirection.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "preload/dynamic_symbols.h"
#include "preload/next.h"
#include "preload/place/spans.h"
#include "preload/warn.h"

namespace tierwise::place {
namespace {

using namespace std::string_view_literals;
using preload::DynamicSymbols;
using preload::Module;

// Calls that take a block, or lead to some that do, and that we do not hook.
constexpr std::array private_calls{
    "__libc_free"sv, "__libc_realloc"sv, "cfree"sv,     "free_sized"sv, "free_aligned_sized"sv,
    "dallocx"sv,     "sdallocx"sv,       "rallocx"sv,   "xallocx"sv,    "sallocx"sv,
    "malloc_size"sv, "reallocf"sv,       "reallocarr"sv};
constexpr std::array private_families{"tc_free"sv,
                                      "tc_cfree"sv,
                                      "tc_realloc"sv,
                                      "tc_delete"sv,
                                      "tc_malloc_size"sv,
                                      "MallocExtension_GetAllocatedSize"sv,
                                      "_ZN15MallocExtension8instance"sv,
                                      "mi_free"sv,
                                      "mi_cfree"sv,
                                      "mi_realloc"sv,
                                      "mi_recalloc"sv,
                                      "mi_rezalloc"sv,
                                      "mi_expand"sv,
                                      "mi__expand"sv,
                                      "mi_heap_re"sv,
                                      "mi_new_realloc"sv,
                                      "mi_aligned_recalloc"sv,
                                      "mi_aligned_offset_recalloc"sv,
                                      "mi_usable_size"sv,
                                      "mi_malloc_size"sv,
                                      "mi_malloc_usable_size"sv};

bool is_private_call(std::string_view name) {
  return std::ranges::count(private_calls, name) != 0 ||
         std::ranges::any_of(private_families, [&](auto start) { return name.starts_with(start); });
}

// The name of the module's first definition that is among `names`, or null.
const char* find_definition(const Module& module, std::span<const std::string_view> names) {
  if (module.link == nullptr) return nullptr;
  const DynamicSymbols symbols(module);
  for (const Elf64_Sym& symbol : symbols.all()) {
    if (symbol.st_shndx == SHN_UNDEF) continue;
    const std::string_view name = symbols.name_of(symbol);
    if (std::ranges::count(names, name) != 0) return name.data();
  }
  return nullptr;
}

bool is_defined(std::string_view name) {
  return std::ranges::any_of(preload::modules(), [&](const Module* module) {
    return find_definition(*module, {&name, 1}) != nullptr;
  });
}

void check_modules_before_ours() {
  static constexpr std::array names{"malloc"sv, "free"sv, "realloc"sv, "malloc_usable_size"sv};
  for (const Module* const module : preload::modules()) {
    if (module == preload::own_module()) return;
    if (const char* const name = module->is_ours ? nullptr : find_definition(*module, names)) {
      return stop_redirecting(module->name, "comes before libplace.so with its own", name);
    }
  }
}

// An unknown one may free blocks without the hooks, or not know their sizes.
void check_next_allocator() {
  using preload::module_of;
  using preload::next;
  Module* const first = module_of(next.malloc);
  for (const Module* const module :
       {first, module_of(next.free), module_of(next.realloc), module_of(next.malloc_usable_size)}) {
    if (module != nullptr && (module->is_known_allocator || module->is_ours) && module == first)
      continue;
    return stop_redirecting(module != nullptr ? module->name : "a library", "has an unknown",
                            "allocator");
  }
}

// Blocks that are redirected cannot be called back when a library appears that bypasses us. So
// whoever looks up the C library's own functions from now on, as RTLD_DEEPBIND and dlsym on its
// handle do, gets our hooks. They pass on every block that is not ours.
void guard_c_library() {
  if (!next_allocator_is_glibcs()) return;
  const Module* const allocator = preload::module_of(preload::next.free);
  const DynamicSymbols own(*preload::own_module());
  const auto hook = [&](std::string_view name) {
    const auto found =
        std::ranges::find(own.all(), name, [&](const Elf64_Sym& one) { return own.name_of(one); });
    return preload::own_module()->bias + found->st_value;
  };
  const std::array<DynamicSymbols::Detour, 3> detours{{
      {reinterpret_cast<std::uintptr_t>(preload::next.free), hook("free")},
      {reinterpret_cast<std::uintptr_t>(preload::next.realloc), hook("realloc")},
      {reinterpret_cast<std::uintptr_t>(preload::next.malloc_usable_size),
       hook("malloc_usable_size")},
  }};
  DynamicSymbols(*allocator).divert(*allocator, detours);
}

}  // namespace

bool next_allocator_is_glibcs() noexcept {
  const Module* const allocator = preload::module_of(preload::next.free);
  return allocator != nullptr && std::string_view(allocator->name).starts_with("libc.so");
}

void start_redirecting() noexcept {
  redirects = true;
  check_modules_before_ours();
  check_next_allocator();
  for (const Module* const module : preload::modules()) check_imports(*module);
  if (redirects) guard_c_library();
}

void check_imports(const Module& module) noexcept {
  // These cache the physical pages behind addresses, and learn of changes only from the C library.
  for (const std::string_view library :
       {"libucm."sv, "libfabric."sv, "libopen-pal."sv, "libpsm2."sv}) {
    if (std::string_view(module.name).starts_with(library)) pages_are_registered = true;
  }
  // Runtimes keep their own blocks to themselves.
  if (!redirects || module.is_runtime || module.link == nullptr) return;
  const DynamicSymbols symbols(module);
  for (const Elf64_Sym& symbol : symbols.all()) {
    if (symbol.st_shndx != SHN_UNDEF) continue;
    const std::string_view name = symbols.name_of(symbol);
    if (is_private_call(name) && (ELF64_ST_BIND(symbol.st_info) != STB_WEAK || is_defined(name))) {
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): ELF's names end in a null
      return stop_redirecting(module.name, "uses its allocator's", name.data());
    }
  }
}

void stop_redirecting(const char* who, const char* does, const char* what) noexcept {
  if (!redirects.exchange(false)) return;
  std::ranges::fill(small_requests, false);
  preload::warn(
      "%s %s %s, so blocks stay with the program's allocator and those under 4 KiB are not placed; "
      "set pack_small = false in the plan to accept that",
      who, does, what);
}

}  // namespace tierwise::place
