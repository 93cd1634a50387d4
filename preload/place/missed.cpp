#include "preload/place/missed.h"

#include "preload/place/books.h"
#include "preload/place/range_slots.h"

namespace tierwise::place {
namespace {

// A thread misses at most five a second.
constinit RangeSlots<4096> replaced;
constinit RangeSlots<4096> moved;
constinit std::atomic<bool> were_too_many = false;

bool forget(Range pages) {
  books->forget(pages);
  books->statistics.count_missed_mapping();
  return true;
}

bool forget_moved(Range pages) {
  if (books->ledgers.marks_any_of(pages)) {
    preload::warn(
        "a placed mapping was remapped while another thread held up libplace.so, so it may exceed "
        "the budget; if this recurs, make its site slow in the plan");
  }
  return forget(pages);
}

}  // namespace

void note_missed_mapping(Range pages, bool move) noexcept {
  if (pages.empty()) return;
  if (!(move ? moved : replaced).add(pages)) were_too_many = true;
  has_missed_mappings = true;
}

bool forget_missed_mappings() {
  has_missed_mappings = false;
  if (were_too_many) {
    preload::warn(
        "a thread held up libplace.so during too many calls of mmap and munmap, so placement "
        "stops; stop threads for less long");
    return false;
  }
  moved.erase_if(forget_moved);
  replaced.erase_if(forget);
  return true;
}

}  // namespace tierwise::place
