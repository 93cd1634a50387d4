// The words that the program, the trace and the plan share. Hooks include this.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string_view>
#include <tuple>

namespace tierwise {

enum class RuntimeAddress : std::uint64_t {};  // differs between runs
enum class ElfAddress : std::uint64_t {};      // stable for one build
enum class ModuleId : std::uint32_t { executable = 0 };
enum class SiteId : std::uint32_t {};

enum class ObjectKind : std::uint8_t {
  heap,
  mmap,         // anonymous
  stack,        // a thread's is keyed by the call stack that created it
  static_data,  // not traced: advisor finds these in the modules' files
  file,         // a mapped file, or reserved huge pages: not placeable
  allocator,    // what an allocator mapped for itself: its blocks lie inside
  shared_mmap,  // anonymous, and not copied by fork; plans and reports know it as `mmap`
};
inline constexpr ObjectKind last_kind = ObjectKind::shared_mmap;

// As plans and reports spell those that can be placed, by ObjectKind.
inline constexpr std::array<std::string_view, 4> kind_names{"heap", "mmap", "stack", "static"};

// Sites keep their innermost frames, so recursion cannot make them without bound.
inline constexpr std::uint32_t max_frames = 32;

// Of one process. Ids are below these.
inline constexpr std::uint32_t max_sites = 1U << 20;
inline constexpr std::uint32_t max_modules = 16384;

// A return address: the call is the instruction before it.
struct Frame {
  ModuleId module{};
  ElfAddress address{};

  auto operator<=>(const Frame&) const = default;
  static auto fields(auto& frame) { return std::tie(frame.module, frame.address); }
};

// The main thread's stack has no creator, so it is keyed by its executable.
inline constexpr std::array<Frame, 1> main_stack_frames{};

// The number inside a strong type.
template <class Strong>
constexpr auto raw(Strong value) {
  return static_cast<std::underlying_type_t<Strong>>(value);
}

}  // namespace tierwise
