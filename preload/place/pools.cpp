#include "preload/place/pools.h"

#include <new>
#include <utility>

namespace tierwise::place {
namespace {

void open(Span& span) {
  span.previous = nullptr;
  span.next = std::exchange(span.pool->open, &span);
  if (span.next != nullptr) span.next->previous = &span;
}

void close(const Span& span) {
  (span.previous != nullptr ? span.previous->next : span.pool->open) = span.next;
  if (span.next != nullptr) span.next->previous = span.previous;
}

FreeBlock* lend_one(Span& span) {
  FreeBlock* block = span.returned;
  if (block != nullptr) {
    span.returned = block->next;
  } else {
    block = reinterpret_cast<FreeBlock*>(span.unused.begin);
    span.unused.begin += span.block_size();
  }
  ++span.lent;
  ++span.pool->lent;
  if (span.is_full()) close(span);
  return block;
}

}  // namespace

FreeBlock* Pools::lend(SiteIndex site, SizeClass size_class, std::size_t count, unsigned node) {
  Pool& pool = pools_[{site, size_class, node}];
  if (pool.open == nullptr) {
    const std::size_t size = class_sizes[size_class];
    const std::size_t offset = round_up(sizeof(Span), size & -size);
    pool.spans = &spans_.try_emplace(node, ledgers_, huge_pages_).first->second;
    const Range pages = pool.spans->take(site, offset + size);
    if (pages.empty()) return nullptr;
    open(*new (reinterpret_cast<void*>(pages.begin))
             Span{site, size_class, &pool, nullptr, {pages.begin + offset, pages.end}});
  }
  // In order, so that a structure which is built in one go lies in rising addresses.
  FreeBlock head{};
  FreeBlock* last = &head;
  for (; count != 0 && pool.open != nullptr; --count) last = last->next = lend_one(*pool.open);
  last->next = nullptr;
  return head.next;
}

std::uint64_t Pools::take_back(FreeBlock* block) {
  Span& span = Span::of(block);
  const std::uint64_t lent = --span.pool->lent;
  if (span.is_full()) open(span);
  block->next = std::exchange(span.returned, block);
  if (--span.lent == 0) {
    close(span);
    span.pool->spans->give_back(reinterpret_cast<std::uintptr_t>(&span));
  }
  return lent;
}

}  // namespace tierwise::place
