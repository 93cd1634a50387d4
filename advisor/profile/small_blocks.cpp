#include "advisor/profile/small_blocks.h"

#include <algorithm>

namespace tierwise::advisor {

SmallBlocks::Page::iterator SmallBlocks::first_from(Page& page, std::uint64_t offset) {
  auto entry = page.begin() + static_cast<std::ptrdiff_t>(guess_in(page, offset));
  while (entry != page.end() && entry->offset < offset) ++entry;
  while (entry != page.begin() && std::prev(entry)->offset >= offset) --entry;
  return entry;
}

void SmallBlocks::make_current(Regions::iterator region) {
  if (current_ != region && current_ != regions_.end() && current_->second.blocks == 0) {
    recent(current_->first) = {};
    regions_.erase(current_);
  }
  current_ = region;
}

SmallBlocks::Region* SmallBlocks::region_at(std::uint64_t address) {
  const std::uint64_t start = round_down(address, region_size);
  if (current_ == regions_.end() || current_->first != start) {
    Recent& known = recent(start);
    if (known.start != start) {
      const auto region = regions_.find(start);
      if (region == regions_.end()) return nullptr;
      known = {start, region};
    }
    make_current(known.region);
  }
  return &current_->second;
}

void SmallBlocks::add(const Block& block, std::vector<Block>& ended) {
  const std::uint64_t offset = block.address % page_size;
  const Entry entry{offset, block.size, block.level.code, block.site};
  // The common case: its neighbours are in the same page, and leave it room.
  if (Region* region = region_at(block.address)) {
    Page& page = region->page_at(block.address);
    const bool is_last = !page.empty() && page.back().offset < offset;  // as when the heap grows
    const auto next = is_last ? page.end() : first_from(page, offset);
    const std::uint64_t room = (next == page.end() ? page_size : next->offset) - offset;
    if (next != page.begin() && std::prev(next)->in_page_of(0).end() <= offset &&
        block.end() - block.address <= room) {
      page.insert(next, entry);
      ++region->blocks;
      return;
    }
  }

  evict(block, ended);
  if (region_at(block.address) == nullptr) {
    make_current(regions_.try_emplace(round_down(block.address, region_size)).first);
  }
  Page& page = current_->second.page_at(block.address);
  page.insert(first_from(page, offset), entry);
  ++current_->second.blocks;
}

void SmallBlocks::remove(std::uint64_t address, std::vector<Block>& ended) {
  Region* const region = region_at(address);
  if (region == nullptr) return;
  Page& page = region->page_at(address);
  const auto entry = first_from(page, address % page_size);
  if (entry == page.end() || entry->offset != address % page_size) return;
  ended.push_back(entry->in_page_of(address));
  page.erase(entry);
  --region->blocks;
}

void SmallBlocks::evict(const Block& block, std::vector<Block>& ended) {
  if (const std::optional<Block> first = find(block.address)) remove(first->address, ended);

  auto next = regions_.lower_bound(round_down(block.address, region_size));
  while (next != regions_.end() && next->first < block.end()) {
    auto& [start, region] = *next;
    const std::uint64_t end = std::min(block.end(), start + region_size);
    for (std::uint64_t at = std::max(block.address, start); at < end;
         at = round_down(at, page_size) + page_size) {
      Page& page = region.page_at(at);
      const auto first = first_from(page, at % page_size);
      const auto last = first_from(page, end - round_down(at, page_size));
      for (auto entry = first; entry != last; ++entry) ended.push_back(entry->in_page_of(at));
      region.blocks -= static_cast<std::size_t>(last - first);
      page.erase(first, last);
    }
    make_current(next++);
  }
}

std::optional<Block> SmallBlocks::find(std::uint64_t address) {
  for (const std::uint64_t back : {std::uint64_t{0}, page_size}) {
    Region* const region = address >= back ? region_at(address - back) : nullptr;
    if (region == nullptr) continue;
    Page& page = region->page_at(address - back);
    const auto after = first_from(page, (address % page_size) + back + 1);
    if (after == page.begin()) continue;
    const Block block = std::prev(after)->in_page_of(address - back);
    return address < block.end() ? std::optional(block) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace tierwise::advisor
