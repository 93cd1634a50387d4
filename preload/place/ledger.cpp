#include "preload/place/ledger.h"

#include <utility>

namespace tierwise::place {

Ledger::Ledger(Pages& pages, Shares shares, AddressFilter& filter, std::uint64_t return_rate,
               std::size_t most_ranges)
    : pages_(pages),
      shares_(std::move(shares)),
      tier_(pages, shares_.limit(), return_rate, most_ranges),
      filter_(filter) {}

bool Ledger::has_room_for(SiteIndex site) const {
  return shares_.available(site) != 0 ||
         find_victim(site, shares_.unused_quota(site) != 0) != nullptr;
}

std::uint64_t Ledger::available_to(SiteIndex site) const {
  const std::uint64_t planned = shares_.available(site);
  return lease_ ? std::min(planned, surplus(lease_->bytes(), shares_.used())) : planned;
}

std::uint64_t Ledger::lease_room_for(SiteIndex site, std::uint64_t bytes) {
  if (lease_) {
    lease_->raise_to(tier_.bound().bytes() + std::min(bytes, shares_.available(site)));
    tier_.set_limit(std::min(lease_->bytes(), shares_.limit()));
  }
  return std::min(bytes, available_to(site));
}

void Ledger::keep_limit() {
  if (lease_) tier_.set_limit(std::min(lease_->bytes(), shares_.limit()));
  tier_.keep_limit();
}

// The least deserving pieces go first.
void Ledger::shrink_to(std::uint64_t bytes, auto take) {
  while (shares_.used() > bytes && !holders_.empty()) {
    take(blocks_.find(holders_.rbegin()->start), shares_.used() - bytes);
  }
}

void Ledger::answer_pleas() {
  const std::optional<std::uint64_t> fair = lease_ ? lease_->take_plea() : std::nullopt;
  if (!fair) return;
  shrink_to(*fair, [&](Blocks::iterator entry, std::uint64_t bytes) { push_out(entry, bytes); });
  tier_.set_limit(*fair);
  tier_.keep_limit();
  tier_.give_up_stale();
  settle_lease();
}

void Ledger::restart_in_child() {
  if (!lease_) return;
  lease_->restart_in_child(shares_.used());
  shrink_to(lease_->bytes(),
            [&](Blocks::iterator entry, std::uint64_t bytes) { cut_off(entry, bytes); });
  tier_.disown_stale();
  settle_lease();
}

std::uintptr_t Ledger::place(SiteIndex site, Block block, Piece piece) {
  const std::uintptr_t start = piece.bytes.begin;
  Range pages = pages_of(piece.bytes);
  if (!pages_.admits(pages)) return start;
  if (block.filtered && !block.stays) shares_.note_request(site, block.size);
  block.stays |= !pages_.can_evict();
  if (block.indivisible && pages.size() > shares_.most_for(site)) return start;
  const auto own_pages = [&] {
    return Range{first_own_page(blocks_.upper_bound(start), pages), pages.end};
  };
  lease_room_for(site, pages.size() - tier_.bound().bytes_in(pages));
  push_out_for(site, own_pages().size());
  const Range own = own_pages();
  const std::uint64_t allowed = std::min(own.size(), available_to(site));
  if (allowed < own.size() && (allowed == 0 || block.indivisible)) return start;

  const std::uintptr_t wanted_end = own.begin + allowed;
  pages.end = tier_.claim({pages.begin, wanted_end}, std::exchange(block.untouched, false));
  if (block.indivisible && pages.end != wanted_end) {
    retire({pages.begin, wanted_end});
    tier_.evict_stale(pages);
    return start;
  }
  if (!pages.empty()) {
    const auto entry = enter({block, site, piece, pages});
    if (shares_.excess(site) != 0 && !block.stays) borrowers_.insert(Standing::of(entry->second));
  }
  retire({pages.end, wanted_end});
  return std::clamp(pages.end, start, piece.bytes.end);
}

std::optional<SiteIndex> Ledger::join_mapping_beside(Range pages) {
  const auto next = blocks_.lower_bound(pages.begin);
  for (const auto entry : {next == blocks_.begin() ? blocks_.end() : std::prev(next), next}) {
    if (entry == blocks_.end() || !entry->second.block.indivisible || entry->second.block.stays)
      continue;
    if (entry->second.pages.end != pages.begin && entry->second.pages.begin != pages.end) continue;
    pages_.mark(pages);
    return entry->second.site;
  }
  return std::nullopt;
}

Ledger::Blocks::iterator Ledger::enter(const Placed& placed) {
  const auto entry = blocks_.emplace(placed.piece.bytes.begin, placed).first;
  if (placed.block.filtered) filter_.add(placed.block.address);
  if (!placed.block.stays) holders_.insert(Standing::of(placed));
  recharge(std::next(entry));
  recharge(entry);
  return entry;
}

std::optional<Ledger::Placed> Ledger::release(std::uintptr_t address) {
  std::optional<Placed> released;
  auto entry = blocks_.lower_bound(address);
  while (entry != blocks_.end() && entry->second.block.address == address) {
    if (!released) onlooker_(entry->second.site);
    released = entry->second;
    cut(entry++, released->pages.begin);
  }
  return released;
}

void Ledger::release_in(Range bytes, SiteIndex site) {
  for (auto next = blocks_.lower_bound(bytes.begin);
       next != blocks_.end() && next->first < bytes.end;) {
    const auto entry = next++;
    if (entry->second.site == site) cut(entry, entry->second.pages.begin);
  }
}

void Ledger::forget_range(Range pages) {
  if (pages.empty()) return;
  split_block_at(pages.begin);
  split_block_at(pages.end);
  const auto first = blocks_.lower_bound(pages.begin);
  if (first != blocks_.end() && first->first < pages.end) onlooker_(first->second.site);
  forget_blocks_in(pages);
  tier_.forget(pages);
}

std::optional<SiteIndex> Ledger::begin_remap(Range pages) {
  split_block_at(pages.begin);
  split_block_at(pages.end);
  const auto first = blocks_.lower_bound(pages.begin);
  if (first == blocks_.end() || first->first >= pages.end) return std::nullopt;
  const SiteIndex site = first->second.site;
  // Neighbours that the kernel would have made one mapping, but for our mark on one of them.
  if (first->second.pages != pages) pages_.mark(pages);
  forget_blocks_in(pages);
  return site;
}

// Only on the books: the pages on one side may be another mapping by now.
void Ledger::split_block_at(std::uintptr_t address) {
  const auto next = blocks_.lower_bound(address);
  if (next == blocks_.begin()) return;
  const auto lower = std::prev(next);
  Placed& low = lower->second;
  if (low.piece.bytes.end <= address) return;
  const Placed high{{address, low.piece.bytes.end - address, low.block.indivisible},
                    low.site,
                    {{address, low.piece.bytes.end}, low.piece.order},
                    {address, low.pages.end}};
  low.block.size = address - low.block.address;
  low.piece.bytes.end = address;
  if (high.pages.empty()) return;
  low.pages.end = address;
  recharge(lower);
  enter(high);
  if (borrowers_.contains(Standing::of(low))) borrowers_.insert(Standing::of(high));
}

// Skips the page, if any, that is charged to the block before `next`.
std::uintptr_t Ledger::first_own_page(Blocks::iterator next, Range pages) const {
  if (next == blocks_.begin()) return pages.begin;
  return std::max(pages.begin, std::prev(next)->second.pages.end);
}

void Ledger::forget_blocks_in(Range bytes) {
  for (;;) {
    const auto next = blocks_.lower_bound(bytes.end);
    if (next == blocks_.begin()) return;
    const auto last = std::prev(next);
    if (last->second.piece.bytes.end <= bytes.begin) return;
    cut(last, last->second.pages.begin);
  }
}

// Within its quota a site takes what any other has borrowed, and then what less deserving ones
// hold: they have outlived their phase. Beyond it, it takes only what those have borrowed.
const Ledger::Standing* Ledger::find_victim(SiteIndex site, bool within_quota) const {
  if (!borrowers_.empty() && (within_quota || borrowers_.rbegin()->site > site)) {
    return &*borrowers_.rbegin();
  }
  const bool lesser_holds = within_quota && !holders_.empty() && holders_.rbegin()->site > site;
  return lesser_holds ? &*holders_.rbegin() : nullptr;
}

void Ledger::push_out_for(SiteIndex site, std::uint64_t bytes) {
  const std::uint64_t due = std::min(bytes, shares_.unused_quota(site));
  for (std::uint64_t available = 0; (available = available_to(site)) < bytes;) {
    const bool within_quota = available < due;
    const Standing* const victim = find_victim(site, within_quota);
    if (victim == nullptr) return;
    std::uint64_t lacking = (within_quota ? due : bytes) - available;
    if (!borrowers_.empty()) lacking = std::min(lacking, shares_.excess(victim->site));
    if (lacking == 0) {
      borrowers_.erase(std::prev(borrowers_.end()));
    } else {
      push_out(blocks_.find(victim->start), lacking);
    }
  }
}

void Ledger::push_out(Blocks::iterator entry, std::uint64_t bytes) {
  const Placed lost = cut_off(entry, bytes);
  // At once, or a realloc of the block, which we may now not hear of, would spread the mark.
  tier_.evict_stale(lost.pages);
  pushed_out_.push_back(lost);
}

// Takes up to `bytes` off the end of a piece, or all of one that is indivisible.
Ledger::Placed Ledger::cut_off(Blocks::iterator entry, std::uint64_t bytes) {
  Placed lost = entry->second;
  if (!lost.block.indivisible && bytes < lost.pages.size()) {
    lost.pages.begin = lost.pages.end - bytes;
  }
  lost.piece.bytes = {std::max(lost.piece.bytes.begin, lost.pages.begin),
                      std::min(lost.piece.bytes.end, lost.pages.end)};
  cut(entry, lost.pages.begin);
  return lost;
}

// Leaves the piece its pages before `end`.
void Ledger::cut(Blocks::iterator entry, std::uintptr_t end) {
  Placed& placed = entry->second;
  const Range lost{end, placed.pages.end};
  const auto next = std::next(entry);
  placed.pages.end = end;
  recharge(entry);
  if (placed.pages.empty()) {
    borrowers_.erase(Standing::of(placed));
    holders_.erase(Standing::of(placed));
    if (placed.block.filtered) filter_.remove(placed.block.address);
    blocks_.erase(entry);
  }
  recharge(next);
  retire(lost);
}

void Ledger::recharge(Blocks::iterator entry) {
  if (entry == blocks_.end()) return;
  Placed& placed = entry->second;
  const std::uint64_t charge = surplus(placed.pages.end, first_own_page(entry, placed.pages));
  shares_.charge(placed.site, std::exchange(placed.charge, charge), charge);
}

// Neighbours keep the first and last page, if they use them.
void Ledger::retire(Range pages) {
  if (pages.empty()) return;
  const auto next = blocks_.lower_bound(pages.begin + page_);
  pages.begin = first_own_page(next, pages);
  if (next != blocks_.end()) pages.end = std::min(pages.end, next->second.pages.begin);
  tier_.retire(pages);
}

}  // namespace tierwise::place
