#include "preload/place/regions.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <deque>

#include "preload/place/books.h"
#include "preload/place/placer.h"
#include "preload/readable.h"
#include "preload/stack_range.h"

namespace tierwise::place {
namespace {

struct ThreadStack {
  pid_t thread;
  SiteIndex site;
  Range bytes;
};
constinit std::deque<ThreadStack>* thread_stacks = nullptr;

Range pages_in(preload::Range range) { return {range.start, range.start + range.size}; }

void place_and_count(Ledgers& ledgers, SiteIndex site, Block block) {
  books->statistics.count(site, block.size, ledgers.place(site, block));
}

bool is_mapped(std::uintptr_t page) {
  unsigned char resident = 0;
  return mincore(reinterpret_cast<void*>(page), 1, &resident) == 0;
}

// Nothing tells us when a thread ends, so each new one looks at a few of the others.
void release_stacks_of_ended_threads(Ledgers& ledgers, Range reused) {
  if (thread_stacks == nullptr) thread_stacks = new std::deque<ThreadStack>;
  std::erase_if(*thread_stacks, [&](const ThreadStack& old) {
    if (old.bytes.end <= reused.begin || reused.end <= old.bytes.begin) return false;
    ledgers.release_in(old.bytes, old.site);
    return true;
  });
  for (std::size_t looks = std::min<std::size_t>(thread_stacks->size(), 16); looks > 0; --looks) {
    const ThreadStack stack = thread_stacks->front();
    thread_stacks->pop_front();
    if (tgkill(getpid(), stack.thread, 0) == 0) {
      thread_stacks->push_back(stack);
    } else {
      ledgers.release_in(stack.bytes, stack.site);
    }
  }
}

}  // namespace

void place_static(SiteIndex site, std::uintptr_t address, std::uint64_t size) noexcept {
  keep_books([&](Ledgers& ledgers) { place_and_count(ledgers, site, {address, size}); });
}

// All of its mapping or none: the C library finds the stack's size in /proc/self/maps, and would
// take a split for its end. For the same reason it stays, as it may have grown.
void place_main_stack(SiteIndex site, std::uint64_t size) noexcept {
  const bool top_is_known = getauxval(AT_BASE) != 0;
  if (!top_is_known) return;
  keep_books([&](Ledgers& ledgers) {
    const Range room = pages_in(preload::main_stack());
    const std::uint64_t page = page_size();
    std::uintptr_t bottom = room.end - std::clamp(round_up(size, page), page, room.size());
    // The kernel grows the stack to where it reads.
    if (!preload::is_readable(bottom)) return;
    while (bottom > room.begin && is_mapped(bottom - page)) bottom -= page;
    place_and_count(
        ledgers, site,
        {.address = bottom, .size = room.end - bottom, .indivisible = true, .stays = true});
  });
}

void place_thread_stack(SiteIndex site, std::uint64_t size, preload::Range stack) noexcept {
  keep_books([&](Ledgers& ledgers) {
    const std::uint64_t depth = std::clamp(round_up(size, page_size()), page_size(), stack.size);
    const Block top{stack.start + stack.size - depth, depth};
    release_stacks_of_ended_threads(ledgers, top.bytes());
    place_and_count(ledgers, site, top);
    thread_stacks->push_back({gettid(), site, top.bytes()});
  });
}

// The thread's descriptor lies at the top of its stack.
void renumber_forking_thread() noexcept {
  if (thread_stacks == nullptr) return;
  const std::uintptr_t own = pthread_self();
  for (ThreadStack& stack : *thread_stacks) {
    if (stack.bytes.begin <= own && own < stack.bytes.end) stack.thread = gettid();
  }
}

// All of it or none: mremap fails on a split mapping, and the parts may never merge again.
void note_mapped(preload::Range range, preload::Verdict verdict, bool extends) noexcept {
  keep_books([&](Ledgers& ledgers) {
    books->forget(pages_in(range));
    std::optional<SiteIndex> site;
    if (is_chosen(verdict)) site = site_of(verdict);
    // The program may remap it together with its neighbour, so the two must be alike.
    if (extends) {
      const std::optional<SiteIndex> beside = ledgers.join_mapping_beside(pages_in(range));
      if (beside || preload::is_readable(range.start - page_size())) site = beside;
    }
    if (site) place_and_count(ledgers, *site, {range.start, range.size, /*indivisible=*/true});
  });
}

void note_unmapping(preload::Range range) noexcept {
  keep_books([&](const Ledgers&) { books->forget(pages_in(range)); });
}

std::optional<Ledgers::Moving> begin_remap(preload::Range range) noexcept {
  std::optional<Ledgers::Moving> old;
  keep_books([&](Ledgers& ledgers) { old = ledgers.begin_remap(pages_in(range)); });
  return old;
}

void end_remap(const std::optional<Ledgers::Moving>& old, preload::Range from,
               preload::Range to) noexcept {
  keep_books([&](Ledgers& ledgers) {
    const bool stayed = to.start == from.start;
    const Range kept{to.start, to.start + (stayed ? std::min(from.size, to.size) : 0)};
    ledgers.forget_range({kept.end, to.start + to.size});
    ledgers.forget_range({stayed ? kept.end : from.start, from.start + from.size});
    books->programs_advice.move(pages_in(from), pages_in(to));
    if (!old) return;
    const Outcome outcome =
        ledgers.end_resize(*old, old->site, {to.start, to.size, /*indivisible=*/true});
    books->statistics.count(old->site, to.size, outcome);
  });
}

}  // namespace tierwise::place
