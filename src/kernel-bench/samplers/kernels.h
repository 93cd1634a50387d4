// Loops whose instructions and accesses are known exactly.
//
// Most walk over slots. Slot n + 1 is (slot n * multiplier + 1) modulo a power of two, which visits
// every slot in an order that no prefetcher follows, and counts up in its lowest two bits. What a
// load reads is zero and is added to the next address, so each load waits for the one before.
#pragma once

#define TIERWISE_WALK_MULTIPLIER 1664525
// From one of the four loads to the next, in instructions.
#define TIERWISE_LOAD_SPACING 12

#ifndef __ASSEMBLER__

#include <array>
#include <cstdint>

namespace tierwise::bench {

inline constexpr std::array<unsigned, 5> miss_ratios{20, 40, 60, 80, 100};
inline constexpr unsigned load_spacing = TIERWISE_LOAD_SPACING;
inline constexpr unsigned four_loads_length = (4 * load_spacing) + 3;
inline constexpr unsigned system_calls_length = 18;

// The assembly knows this layout.
struct Cursor {
  std::array<std::uint64_t, 4> objects{};
  std::uint64_t offset = 0;  // of the next slot
  std::uint64_t slot_size = 0;
  std::uint64_t mask = 0;  // an object's size, less one
  std::uint64_t iterations = 0;
  std::uint64_t transfers = 0;
};

using Loop = void(Cursor* cursor);
using Listing = std::array<std::uint64_t, four_loads_length>;  // the instructions' addresses

struct Kernels {
  std::array<Loop*, miss_ratios.size()> one_load;  // in that many instructions
  Loop* four_loads;    // load i reads, in object i, the slots that are i modulo 4
  Loop* chase;         // the same in one object, whose slots point to the next
  Loop* system_calls;  // loads a slot, and has Linux load the next
  Loop* mixture;       // 4 loads, 2 of them locked; 3 stores; 4 branches, 3 taken, 1 a return
  Loop* exchange;      // swaps its second object's address into its first, counting others' swaps
  const Listing* four_loads_listing;
  const Listing* chase_listing;
};

// Null where the instruction set has no kernels.
extern "C" const Kernels* const tierwise_kernels;

}  // namespace tierwise::bench

#endif
