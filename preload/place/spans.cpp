#include "preload/place/spans.h"

#include <sys/mman.h>

#include "backends/own_ranges.h"

namespace tierwise::place {
namespace {

// So that a loop which builds and frees a small structure does not fault its pages in each time.
constexpr std::size_t max_warm_spans = 32;

constexpr int madvise_collapse = 25;  // since Linux 6.1; older headers lack it

Range chunk_around(std::uintptr_t address) {
  const std::uintptr_t begin = round_down(address, chunk_size);
  return {begin, begin + chunk_size};
}

}  // namespace

Range Spans::take(SiteIndex site, std::uint64_t least) {
  const bool fresh = warm_.empty();
  if (!ledgers_.has_room_for(site) || (fresh && vacant_.count() == 0 && !reserve_chunk()))
    return {};
  const std::uintptr_t span = fresh ? vacant_.after(0).begin : warm_.back();
  const std::uint64_t placed = ledgers_.place_in_own_tier(
      site, {span, span_size, /*indivisible=*/false, /*filtered=*/false, fresh});
  if (placed < least) {
    ledgers_.release(span);
    return {};
  }
  if (fresh) {
    vacant_.remove({span, span + span_size});
    // The kernel refuses unless the whole chunk has had our advice.
    if (huge_pages_ && placed == span_size && span + span_size == chunk_around(span).end) {
      backends::advise(chunk_around(span), madvise_collapse);
    }
  } else {
    warm_.pop_back();
  }
  return {span, span + placed};
}

void Spans::give_back(std::uintptr_t span) {
  ledgers_.release(span);
  warm_.push_back(span);
  if (warm_.size() <= max_warm_spans || pages_are_registered) return;
  const std::uintptr_t oldest = warm_.front();
  warm_.erase(warm_.begin());
  discard(oldest);
}

bool Spans::reserve_chunk() {
  const Range chunk = backends::map_aligned(chunk_size, chunk_size);
  if (chunk.empty()) return false;
  if (!our_chunks.add(chunk.begin)) {
    backends::unmap(chunk);
    return false;
  }
  ledgers_.forget_range(chunk);  // the allocator unmaps without telling us
  vacant_.add(chunk);
  return true;
}

void Spans::discard(std::uintptr_t span) {
  const Range chunk = chunk_around(span);
  vacant_.add({span, span + span_size});
  if (vacant_.bytes_in(chunk) < chunk_size) {
    backends::advise({span, span + span_size}, MADV_DONTNEED);
    return;
  }
  vacant_.remove(chunk);
  ledgers_.forget_range(chunk);
  our_chunks.remove(chunk.begin);
  backends::unmap(chunk);
}

}  // namespace tierwise::place
