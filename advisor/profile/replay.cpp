#include "advisor/profile/replay.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <tuple>

#include "advisor/profile/heap.h"
#include "advisor/profile/lookahead.h"
#include "advisor/profile/mappings.h"
#include "advisor/profile/statics.h"

namespace tierwise::advisor {
namespace {

constexpr std::uint64_t address_limit = std::uint64_t{1} << 62;
constexpr std::uint32_t no_site = std::numeric_limits<std::uint32_t>::max();
constexpr Nanoseconds never = std::numeric_limits<Nanoseconds>::max();
// A realloc that succeeds does not say so, and one that fails says so at once.
constexpr std::size_t resizes_remembered = 4096;
constexpr std::uint64_t own_mapping_size = 64 * KiB;

std::uint64_t page_size_of(const trace::Process& process) {
  return std::has_single_bit(process.page_size) ? process.page_size : 4 * KiB;
}

std::optional<Block> range_at(RuntimeAddress address, std::uint64_t size) {
  if (raw(address) >= address_limit || size >= address_limit) return std::nullopt;
  return Block{raw(address), size};
}

// A visitor of a trace's records.
class Replay {
 public:
  Replay(JoinedReader& reader, Catalog& catalog, const Rules& rules, ReplayOptions options)
      : reader_(reader),
        catalog_(catalog),
        options_(std::move(options)),
        sites_(catalog, rules, page_size_of(reader.process())),
        allocator_{.site = sites_.index_of({.kind = ObjectKind::allocator})} {
    result_.fork.time = reader.process().fork_time;
    std::ranges::sort(options_.children, std::greater{}, &Fork::time);
  }

  ProcessProfile run() {
    read_ahead(reader_, heap_, [this](const auto& record, Nanoseconds time) {
      if (!options_.children.empty()) pass_forks_before(time);
      now_ = time;
      on(record);
    });
    pass_forks_before(never);
    for (const auto& [sample, block, live] : childrens_samples_) charge(sample, block, live);
    return finish();
  }

 private:
  struct Found {
    std::optional<Block> block;
    bool ask_parent = false;
    bool shared = false;
  };
  struct Resize {
    std::uint64_t address = 0;
    std::optional<Block> block;
  };

  void on(const auto& /*irrelevant*/) {}
  void on(const trace::HooksBypassed& /*bypassed*/) { result_.hooks_bypassed = true; }
  void on(const trace::End& /*end*/) { result_.ended = true; }
  void on(const trace::Untraced& gap) { result_.untraced_processes += gap.processes; }
  void on(const trace::Lost& lost) {
    result_.lost.events += lost.events;
    result_.lost.samples += lost.samples;
  }

  void on(const trace::Resident& resident) {
    most_resident_.anonymous_bytes =
        std::max(most_resident_.anonymous_bytes, resident.anonymous_bytes);
    most_resident_.file_bytes = std::max(most_resident_.file_bytes, resident.file_bytes);
  }

  void on(const trace::ModuleLoaded& module) {
    modules_[module.id] = catalog_.add(Module{module.path, module.build_id});
    const auto range = range_at(RuntimeAddress{module.start}, module.end - module.start);
    if (!range) return;
    mappings_.cut(*range);
    statics_.load(module, modules_[module.id]);
  }

  void on(const trace::ModuleUnloaded& module) { statics_.unload(module.id); }

  void on(const trace::Site& site) {
    const bool shared = site.kind == ObjectKind::shared_mmap;
    if (shared) shared_ids_.insert(site.id);
    Stack stack{.kind = shared ? ObjectKind::mmap : site.kind, .frames = site.frames};
    for (Frame& frame : stack.frames) frame.module = module_of(frame.module);
    if (raw(site.id) >= index_by_id_.size()) index_by_id_.resize(raw(site.id) + 1, no_site);
    index_by_id_[raw(site.id)] =
        site.kind == ObjectKind::allocator ? allocator_.site : index_of(std::move(stack));
  }

  void on(const trace::Allocated& allocated) {
    if (!range_at(allocated.address, allocated.size)) return;
    Block block{raw(allocated.address), allocated.size, index_of(allocated.site)};
    sites_.request(block);
    if (sites_.kind(block.site) != ObjectKind::heap) {
      return map({.block = block, .shared = shared_ids_.contains(allocated.site)});
    }
    begin(block);
    // The C library unmaps stacks, and maps large blocks, behind the hooks.
    if (block.size >= own_mapping_size) {
      const Mapping* const old = mappings_.find(block.end() - 1);
      if (old != nullptr && is_stack(*old)) mappings_.cut(block);
    }
  }

  void on(const trace::Thinned& thinned) {
    if (thinned.allocations == 0) return;
    sites_.note_thinned(index_of(thinned.site), thinned.allocations, thinned.max_size);
  }

  void on(const trace::Unmapped& unmapped) {
    if (const auto range = range_at(unmapped.address, unmapped.size)) unmap(*range);
  }

  void on(const trace::Remapping& remapping) {
    const std::optional<Block> range = range_at(remapping.address, remapping.size);
    if (!range) return;
    std::optional<Mapping>& moving = remaps_[range->address];
    if (const Mapping* const old = mappings_.find(range->address)) {
      moving = *old;
      moving->origin += range->address - old->block.address;
    } else if (options_.has_parent) {
      moving = {.state = Mapping::State::inherited, .origin = range->address};
    }
    unmap(*range);
  }

  void on(const trace::Remapped& remapped) {
    const auto remap = remaps_.extract(raw(remapped.old_address));
    const std::optional<Block> range = range_at(remapped.address, remapped.size);
    if (!range) return;
    std::optional<Mapping> moved = remap ? remap.mapped() : std::nullopt;
    if (!moved) return unmap(*range);
    moved->block = {range->address, range->size, moved->block.site};
    if (moved->state == Mapping::State::own) sites_.note_resized(moved->block);
    map(*moved);
  }

  void on(const trace::Freed& freed) { release(raw(freed.address)); }

  void on(const trace::Resizing& resizing) {
    if (resizes_.size() == resizes_remembered) resizes_.pop_back();
    Resize& resize = resizes_.emplace_front(raw(resizing.address), std::nullopt);
    for (const Block& block : release(resize.address)) resize.block = block;
  }

  void on(const trace::ResizeFailed& failed) {
    const auto resize = std::ranges::find(resizes_, raw(failed.address), &Resize::address);
    if (resize == resizes_.end()) return;
    if (const std::optional<Block>& block = resize->block) {
      begin(*block);
    } else {
      result_.fork.freed.erase(resize->address);
    }
  }

  void on(const trace::Source& source) {
    const bool abandoned = source.name != result_.source.name;  // else only its note is new
    result_.source = source;
    if (!abandoned || result_.samples == 0) return;
    result_.samples = 0;
    result_.tracer_samples = 0;
    result_.unattributed = {};
    result_.fork.strays.clear();
    unknown_ = {};
    sites_.forget_samples();
  }

  void on(const trace::Sample& sample) {
    if (options_.cost && options_.cost != result_.source.cost) return;
    ++result_.samples;
    if (statics_.is_tracer(sample.instruction)) {
      ++result_.tracer_samples;
      return;
    }
    if (sample.access == trace::Access::none) return;
    if (sample.access == trace::Access::unknown) return result_.unattributed.no_address.add(sample);
    Fork::Stray stray{.sample = sample, .time = now_, .process = options_.process};
    const Found found = look_up(stray);
    if (found.ask_parent) {
      result_.fork.strays.push_back(stray);
    } else {
      charge(sample, found.block, live_beside(found.block));
    }
  }

  // Leaves `stray` as the parent must look it up.
  Found look_up(Fork::Stray& stray) {
    std::uint64_t& address = stray.sample.address;
    if (const std::optional<Block> block = heap_.find(address)) return {block};
    const Mapping* const mapping = mappings_.find(address);
    if (mapping != nullptr && mapping->state == Mapping::State::own)
      return {.block = mapping->block, .shared = mapping->shared};
    if (mapping != nullptr && mapping->state == Mapping::State::inherited) {
      // It may have grown since, so only its start is sure to be in the parent's.
      address = mapping->origin;
      stray.sample.inexact = true;
      return {.ask_parent = true};
    }
    if (const std::optional<Block> data = statics_.find(address)) return {data};
    stray.in_heap = stray.in_heap || heap_.surrounds(address);
    return {stray.in_heap ? std::optional(allocator_) : std::nullopt,
            options_.has_parent && mapping == nullptr};
  }

  [[nodiscard]] bool is_stack(const Mapping& mapping) const {
    return mapping.state == Mapping::State::own &&
           sites_.kind(mapping.block.site) == ObjectKind::stack;
  }

  void map(const Mapping& mapping) {
    // A stack is only the room that it may grow into, and an allocator moves its blocks' pages.
    const bool is_fresh = mapping.state == Mapping::State::own && !is_stack(mapping) &&
                          mapping.block.site != allocator_.site;
    if (is_fresh) end(heap_.evict(mapping.block));
    mappings_.add(mapping);
  }

  void unmap(const Block& range) {
    if (options_.has_parent) return mappings_.add({range, Mapping::State::gone});
    mappings_.cut(range);
  }

  void begin(const Block& block) {
    end(heap_.add(block));
    sites_.begin(block);
  }

  void end(std::span<const Block> blocks) {
    for (const Block& block : blocks) sites_.end(block);
  }

  std::span<const Block> release(std::uint64_t address) {
    const std::span<const Block> ended = heap_.remove(address);
    end(ended);
    if (ended.empty() && options_.has_parent) result_.fork.freed.emplace(address, now_);
    return ended;
  }

  [[nodiscard]] std::uint64_t live_beside(const std::optional<Block>& block) const {
    return block ? sites_.live_bytes(block->site) : 0;
  }

  void charge(const trace::Sample& sample, const std::optional<Block>& block, std::uint64_t live) {
    if (!block) return unknown_.add(sample, false);
    sites_.charge(sample, *block, live);
  }

  void pass_forks_before(Nanoseconds time) {
    for (; !options_.children.empty() && options_.children.back().time < time;
         options_.children.pop_back()) {
      const Fork& fork = options_.children.back();
      result_.fork.file_bytes += fork.file_bytes;
      bool shares = false;
      for (Fork::Stray stray : fork.strays) {
        auto [block, ask_parent, shared] = look_up(stray);
        if (ask_parent) {
          passed_on_.push_back({stray.sample, fork.time, stray.in_heap, stray.process});
          continue;
        }
        const auto freed = block ? fork.freed.find(block->address) : fork.freed.end();
        if (freed != fork.freed.end() && freed->second < stray.time) block.reset();
        childrens_samples_.emplace_back(stray.sample, block, live_beside(block));
        if (!block) continue;
        if (shared) {
          shares = true;
          sites_.note_shared(block->site);
        } else if (stray.sample.access == trace::Access::store) {
          result_.copies[stray.process].insert(sites_.catalog_id(block->site));
        }
      }
      if (shares) resident_in_children_ += fork.file_bytes;
    }
  }

  ModuleId module_of(ModuleId id) {
    const auto [found, is_new] = modules_.try_emplace(id);
    if (is_new) {
      const bool is_program = id == ModuleId::executable;
      found->second = catalog_.add(Module{.path = is_program ? reader_.process().executable : "?"});
    }
    return found->second;
  }

  std::uint32_t index_of(Stack stack) {
    if (stack.frames.empty()) stack.executable = module_of(ModuleId::executable);
    return sites_.index_of(std::move(stack));
  }

  std::uint32_t index_of(SiteId id) {
    if (raw(id) < index_by_id_.size() && index_by_id_[raw(id)] != no_site) [[likely]] {
      return index_by_id_[raw(id)];
    }
    return index_without_stack();
  }
  [[gnu::cold, gnu::noinline]] std::uint32_t index_without_stack() { return index_of(Stack{}); }

  ProcessProfile finish() {
    if (options_.cost.value_or(result_.source.cost) == trace::Cost::stall_time) {
      sites_.discount_cached(unknown_, reader_.process().private_cache_size);
    }
    result_.fork.file_bytes += most_resident_.file_bytes;
    trace::Resident resident = most_resident_;
    resident.file_bytes += resident_in_children_;
    for (SiteUse& use : sites_.finish(resident)) {
      if (catalog_.stack(use.site).kind == ObjectKind::allocator) {
        result_.unattributed.allocator = use.cost;
      } else {
        result_.sites.push_back(std::move(use));
      }
    }
    result_.peak = sites_.peak();
    result_.residence = {most_resident_, result_.peak.bytes};
    result_.unattributed.unknown = unknown_.tally();
    result_.fork.strays.insert(result_.fork.strays.end(), passed_on_.begin(), passed_on_.end());
    result_.executable = module_of(ModuleId::executable);
    result_.page_size = page_size_of(reader_.process());
    result_.end_time = reader_.time();
    return std::move(result_);
  }

  JoinedReader& reader_;
  Catalog& catalog_;
  ReplayOptions options_;  // children with the next fork last
  Nanoseconds now_ = 0;    // the reader is ahead of it

  std::unordered_map<ModuleId, ModuleId> modules_;
  std::vector<std::uint32_t> index_by_id_;
  std::set<SiteId> shared_ids_;
  Sites sites_;
  Block allocator_;  // stands for all memory that an allocator keeps to itself

  Heap heap_;
  Mappings mappings_{sites_};
  Statics statics_{catalog_, sites_};
  std::deque<Resize> resizes_;                              // newest first
  std::map<std::uint64_t, std::optional<Mapping>> remaps_;  // by old address
  trace::Resident most_resident_;
  std::uint64_t resident_in_children_ = 0;  // at most, of its shared mappings

  Accesses unknown_;
  // Kept apart until the end, because a change of source here does not void them.
  std::vector<std::tuple<trace::Sample, std::optional<Block>, std::uint64_t>> childrens_samples_;
  std::vector<Fork::Stray> passed_on_;

  ProcessProfile result_;
};

}  // namespace

ProcessProfile replay(JoinedReader& reader, Catalog& catalog, const Rules& rules,
                      ReplayOptions options) {
  return Replay(reader, catalog, rules, std::move(options)).run();
}

}  // namespace tierwise::advisor
