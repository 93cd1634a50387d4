// Entering and leaving regions, and the counters that each has in each thread.
#include <cstring>
#include <string_view>

#include "compiler-pass/runtime/file.h"
#include "compiler-pass/runtime/system.h"
#include "compiler-pass/runtime/thread.h"

namespace tierwise::regions {

Lookup idle_lookup;

namespace {

constexpr unsigned absorbed_bits = 48;

struct KnownRegion {
  const char* name;
  std::uint64_t id;
  KnownRegion* next;
};

KnownRegion* known_regions = nullptr;

// Holds the calling thread, or null where a marker is to do nothing.
class Visit {
 public:
  explicit Visit(bool may_adopt) : was_busy_(locals.is_busy) {
    if (was_busy_) return;
    locals.is_busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (locals.thread == nullptr && may_adopt) adopt_thread();
    thread = locals.thread;
  }
  Visit(const Visit&) = delete;
  ~Visit() {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    locals.is_busy = was_busy_;
  }

  Thread* thread = nullptr;

 private:
  bool was_busy_;
};

std::uint64_t id_of(const std::uint64_t& id) { return __atomic_load_n(&id, __ATOMIC_ACQUIRE); }

// Markers with the same name are one region.
[[gnu::cold]] void make_known(RegionSite& site) {
  const Exclusive exclusive;
  KnownRegion* region = known_regions;
  while (region != nullptr && std::strcmp(region->name, site.name) != 0) region = region->next;
  if (region == nullptr) {
    region = allocate<KnownRegion>();
    const std::size_t texts = std::strlen(site.name) + std::strlen(site.file) + 2;
    auto* record = reinterpret_cast<RegionRecord*>(
        region != nullptr ? file::reserve(Kind::region, sizeof(RegionRecord) + texts) : nullptr);
    if (record == nullptr) return;
    record->line = site.line;
    auto* name = reinterpret_cast<char*>(record + 1);
    std::strcpy(stpcpy(name, site.name) + 1, site.file);
    *region = {name, file::publish(record->record), known_regions};
    known_regions = region;
  }
  __atomic_store_n(&site.id, region->id, __ATOMIC_RELEASE);
}

[[gnu::cold]] Node* make_node(Thread& thread, Node* parent, std::uint64_t region, bool is_worker) {
  const Exclusive exclusive;
  const NodeRecord fixed{.thread = thread.offset,
                         .parent = parent != nullptr ? parent->offset : 0,
                         .region = is_worker ? 0 : region};
  std::uint64_t offset = 0;
  NodeRecord* record = file::append(Kind::node, fixed, offset);
  Node* node = record != nullptr ? allocate<Node>() : nullptr;
  if (node == nullptr) return nullptr;
  node->region = region;
  node->is_worker = is_worker;
  node->offset = offset;
  node->tally = &record->tally;
  node->thread = &thread;
  node->parent = parent;
  return node;
}

// Null if there is no room for it, or for its frame.
Node* find_node(Thread& thread, Node* parent, std::uint64_t region, bool is_worker) {
  Node*& first = is_worker           ? thread.workers
                 : parent != nullptr ? parent->children
                                     : thread.outermost;
  Node* node = first;
  while (node != nullptr && (node->region != region || node->parent != parent))
    node = node->sibling;
  if (node == nullptr && region != no_id) {
    node = make_node(thread, parent, region, is_worker);
    if (node != nullptr) {
      node->sibling = first;
      first = node;
    }
  }
  if (node != nullptr && thread.depth < Thread::max_depth) return node;
  file::header().lost_counts = 1;
  return nullptr;
}

void push(Thread& thread, Node& node, bool is_counted, AddressRange lenders_stack) {
  node.lookup.stacks = {thread.stack, lenders_stack};
  ++node.tally->modes[is_counted ? 1 : 0].executions;
  thread.frames[++thread.depth] = {.node = &node, .is_counted = is_counted};
}

void pop_to(Thread& thread, unsigned depth) {
  thread.stop_clock();
  thread.depth = depth;
  thread.start_clock();
}

Node* find_open(Node* node, std::uint64_t region) {
  while (node != nullptr && node->region != region) node = node->parent;
  return node;
}

void enter(Thread& thread, RegionSite& site) {
  Node* parent = thread.top().node;
  if (id_of(site.id) == no_id) {
    thread.stop_clock();
    make_known(site);
    thread.start_clock();
  }
  // Recursion: the outer execution has the time and the counts.
  if (Node* open = find_open(parent, site.id)) {
    __atomic_fetch_add(&open->tally->reentries, 1, __ATOMIC_RELAXED);
    ++thread.top().absorbed;
    return;
  }
  thread.stop_clock();
  if (Node* node = find_node(thread, parent, site.id, false)) {
    // A forked child starts without counts, wherever its parent was in the period.
    const bool is_counted = node->until_counted == 0 || node->tally->modes[1].executions == 0;
    node->until_counted = (is_counted ? settings.period : node->until_counted) - 1;
    push(thread, *node, is_counted, parent != nullptr ? parent->lookup.stacks[1] : AddressRange{});
  } else {
    ++thread.top().absorbed;
  }
  thread.start_clock();
}

void leave(Thread& thread, const RegionSite& site) {
  if (thread.top().absorbed != 0) {
    --thread.top().absorbed;
    return;
  }
  // It is the innermost, unless code that we never saw has jumped out of others.
  for (unsigned depth = thread.depth; depth > 0; --depth) {
    const Node& node = *thread.frames[depth].node;
    if (node.is_worker) return;
    if (node.region == site.id) return pop_to(thread, depth - 1);
  }
}

std::uint64_t depth_of(Thread* thread) {
  if (thread == nullptr) return 0;
  return (std::uint64_t{thread->depth} << absorbed_bits) | thread->top().absorbed;
}

void join(Thread& thread, Node* lender) {
  if (lender->is_worker) lender = lender->parent;
  const Thread::Frame& top = thread.top();
  if (top.is_counted && (top.node->is_worker ? top.node->parent : top.node) == lender) return;
  thread.stop_clock();
  if (Node* node = find_node(thread, lender, lender->region, true)) {
    push(thread, *node, true, lender->thread->stack);
  }
  thread.start_clock();
}

[[gnu::cold]] KnownCounters* make_counters(Node& node, FunctionSite& site, std::uint64_t on_stack) {
  const Exclusive exclusive;
  std::uint64_t offset = 0;
  if (site.id == no_id) {
    if (file::append(Kind::function, FunctionRecord{.shape_size = site.shape_size}, offset,
                     {site.shape, site.shape_size}) == nullptr) {
      return nullptr;
    }
    __atomic_store_n(&site.id, offset, __ATOMIC_RELEASE);
  }
  const CountersRecord fixed{.node = node.offset, .function = site.id, .on_stack = on_stack};
  CountersRecord* record =
      file::append(Kind::counters, fixed, offset, {}, site.counters * sizeof(std::uint64_t));
  auto* known = record != nullptr ? allocate<KnownCounters>() : nullptr;
  if (known == nullptr) {
    file::header().lost_counts = 1;
    return nullptr;
  }
  *known = {{site.id, on_stack, reinterpret_cast<std::uint64_t*>(record + 1)},
            node.counters[site.slot]};
  return node.counters[site.slot] = known;
}

std::uint64_t mode_of(Thread* thread) {
  return thread != nullptr && thread->top().is_counted ? 1 : 0;
}

}  // namespace
}  // namespace tierwise::regions

using namespace tierwise::regions;

__thread Lookup* __tierwise_lookup = &idle_lookup;

std::uint64_t __tierwise_enter(RegionSite* site) {
  const Visit visit(true);
  if (visit.thread != nullptr) enter(*visit.thread, *site);
  return mode_of(visit.thread);
}

std::uint64_t __tierwise_enter_main(RegionSite* site) {
  return settings.counts_whole_program ? __tierwise_enter(site) : 0;
}

std::uint64_t __tierwise_leave(RegionSite* site) {
  const Visit visit(false);
  if (visit.thread != nullptr) leave(*visit.thread, *site);
  return mode_of(visit.thread);
}

std::uint64_t __tierwise_depth() { return depth_of(locals.thread); }

std::uint64_t __tierwise_unwind(std::uint64_t depth) {
  const Visit visit(false);
  if (depth < depth_of(visit.thread)) {
    pop_to(*visit.thread, depth >> absorbed_bits);
    visit.thread->top().absorbed = depth & ((std::uint64_t{1} << absorbed_bits) - 1);
  }
  return mode_of(visit.thread);
}

std::uint64_t __tierwise_join(Lookup* lender) {
  const Visit visit(true);
  const std::uint64_t depth = depth_of(visit.thread);
  if (visit.thread != nullptr && lender != &idle_lookup) {
    join(*visit.thread, reinterpret_cast<Node*>(lender));
  }
  return depth;
}

std::uint64_t* __tierwise_counters(FunctionSite* site, std::uint64_t on_stack) {
  const Visit visit(false);
  if (mode_of(visit.thread) == 0) return site->spare;
  Node& node = *visit.thread->top().node;
  const std::uint64_t id = id_of(site->id);
  const KnownCounters* known = node.counters[site->slot];
  while (known != nullptr && (known->slot.function != id || known->slot.on_stack != on_stack)) {
    known = known->next;
  }
  if (known == nullptr) {
    visit.thread->stop_clock();
    known = make_counters(node, *site, on_stack);
    visit.thread->start_clock();
    if (known == nullptr) return site->spare;
  }
  node.lookup.slots[site->slot] = known->slot;
  return known->slot.counters;
}
