// The blocks that are live in one process, at one moment of its replay.
#pragma once

#include <cstdint>
#include <map>
#include <memory_resource>
#include <optional>
#include <span>
#include <vector>

#include "advisor/profile/block.h"
#include "advisor/profile/small_blocks.h"

namespace tierwise::advisor {

// add(), remove() and evict() return the blocks that they end, which are valid until the next call.
class Heap {
 public:
  // Blocks that it overlaps were freed behind the hooks. But the record of a small block may come
  // late, so that one never ends a large block.
  std::span<const Block> add(const Block& block);
  std::span<const Block> remove(std::uint64_t address);
  // Ends the blocks that overlap `range`.
  std::span<const Block> evict(const Block& range);

  std::optional<Block> find(std::uint64_t address);
  // Whether an address in no block is in a block's header, or among small blocks.
  bool surrounds(std::uint64_t address);

  [[gnu::always_inline]] void prefetch_page(std::uint64_t address) {
    small_.prefetch_page(address);
  }
  [[gnu::always_inline]] void prefetch_entries(std::uint64_t address) {
    small_.prefetch_entries(address);
  }

 private:
  SmallBlocks small_;
  std::pmr::unsynchronized_pool_resource pool_;        // keeps the nodes on few pages
  std::pmr::map<std::uint64_t, Block> large_{&pool_};  // by address
  std::vector<Block> ended_;
};

}  // namespace tierwise::advisor
