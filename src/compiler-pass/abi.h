// What instrumented code and the runtime agree on. Every field is a 64-bit word.
#pragma once

#include <array>
#include <cstdint>

namespace tierwise::regions {

// In a site, until the runtime has written the site to its file.
inline constexpr std::uint64_t no_id = ~std::uint64_t{0};

struct RegionSite {
  std::uint64_t id;
  const char* name;
  const char* file;
  std::uint64_t line;
};

struct FunctionSite {
  std::uint64_t id;
  std::uint64_t slot;
  std::uint64_t counters;
  std::uint64_t* spare;  // counters that nobody reads, for when no others can be had
  const char* shape;     // see shape.h
  std::uint64_t shape_size;
};

// The linker gathers these in one section of each executable and library.
struct ClonePair {
  void* original;
  void* clone;
};

struct AddressRange {
  std::uint64_t low;
  std::uint64_t size;
};

struct Slot {
  std::uint64_t function;
  std::uint64_t on_stack;  // a bit for each pointer argument that the function tests
  std::uint64_t* counters;
};

inline constexpr unsigned slot_count = 256;

// Where counted code finds its counters. A thread has one for each region that it has been in.
struct Lookup {
  std::array<AddressRange, 2> stacks;  // this thread's, and that of the thread it works for
  std::array<Slot, slot_count> slots;
};

}  // namespace tierwise::regions
