// A tier made of NUMA nodes. They are preferred, never required: under MPOL_BIND a full node gets
// some process killed. Of the preferred nodes, the kernel takes the one nearest to the CPU that
// first touches a page.
#include <sched.h>
#include <sys/mman.h>

#include "backends/pages.h"
#include "backends/policies.h"
#include "backends/sides.h"
#include "base/own_pages.h"

namespace tierwise::backends {
namespace {

// Pages of a range that are asked whether the program has given them a policy.
constexpr std::uint64_t max_probes = 32;

// Those of all tiers. Any other policy on a page is the program's.
constinit std::vector<Policy>* our_marks = nullptr;

std::string to_text(const NodeMask& nodes) {
  std::string text;
  for (const std::uint32_t node : nodes.list())
    text += (text.empty() ? "" : ",") + std::to_string(node);
  return text;
}

// Tries a page of our own, so that a refusal is known, and said, once.
Policy choose_mark(const Numa& numa, const NodeMask& tier) {
  const Policy users = numa.policy_of_thread();
  Policy mark{users.interleaves() ? users.plain_mode() : Policy::preferred_many,
              users.permitted(tier)};
  if (mark.nodes.empty() && !tier.empty()) {
    throw Error("this process's memory policy leaves out a tier's nodes (" + to_text(tier) + ")",
                "add them to the nodes that numactl or the launcher is given, or name none");
  }
  const auto page = reinterpret_cast<std::uintptr_t>(map_own(page_size()));
  if (page == 0) throw std::bad_alloc();
  const Range probe{page, page + page_size()};
  if (!numa.set_policy(probe, mark)) {
    if (errno != EINVAL) {
      throw Error(with_errno("cannot bind memory with mbind"),
                  "in a container, allow it with --cap-add SYS_NICE");
    }
    const std::vector<std::uint32_t> usable = (mark.nodes & numa.cpuset()).list();
    unsigned own = 0;
    getcpu(nullptr, &own);
    // An older kernel prefers only one node.
    if (usable.empty() ||
        !numa.set_policy(probe,
                         {MPOL_PREFERRED, NodeMask::of(std::array{numa.nearest(usable, own)})})) {
      throw Error("none of a tier's nodes has memory that this process may use",
                  "compare the tiers file with `tierwise tiers`, and check the cpuset");
    }
  }
  return numa.policy_at(page);  // as the cpuset has narrowed it
}

class NodePages final : public Pages {
 public:
  NodePages(const std::vector<std::uint32_t>& nodes, bool of_memkind)
      : mark_(choose_mark(numa_, NodeMask::of(nodes))),
        memkinds_(of_memkind ? NodeMask::of(nodes) : NodeMask{}) {
    if (our_marks == nullptr) our_marks = new std::vector<Policy>;
    our_marks->push_back(mark_);
  }

  bool admits(Range /*range*/) override {
    const Policy threads = numa_.policy_of_thread();
    return threads.nodes.empty() || (threads.permitted(mark_.nodes) == mark_.nodes &&
                                     threads.interleaves() == mark_.interleaves());
  }

  bool mark(Range range) override { return !is_programs(range) && numa_.set_policy(range, mark_); }
  void unmark(Range range) override { static_cast<void>(numa_.set_policy(range, {})); }

  bool may_be_marked(std::uintptr_t page) override { return is(numa_.policy_at(page), mark_); }

  bool bind(Range range) override {
    if (is_programs(range)) return false;
    split_huge_pages_at_edges(range);
    if (!mark_.interleaves()) sides_.enter(range);
    return numa_.set_policy(range, mark_, MPOL_MF_MOVE);
  }

  // Asking is far cheaper than MPOL_MF_MOVE, which interrupts every CPU even if nothing moves.
  bool renew(Range range) override {
    const std::uintptr_t last = range.end - page_;
    if (!may_be_marked(last) || (last != range.begin && !may_be_marked(range.begin))) {
      return bind(range);
    }
    // A heap that shrank and grew again can leave a hole between marked ends.
    return range.size() < smallest_mapped_block || numa_.set_policy(range, mark_);
  }

  // Page by page, as any part may be another mapping by now. Moving a page costs far more.
  bool evict(Range range) override {
    bool moved = false;
    for (std::uintptr_t page = range.begin; page < range.end; page += page_) {
      const std::uintptr_t first = page;
      while (page < range.end && may_be_marked(page)) page += page_;
      if (page != first) moved |= move_out({first, page});
    }
    return moved;
  }

 private:
  // A cpuset that has shrunk since the start narrows our marks.
  [[nodiscard]] bool is(const Policy& found, const Policy& mark) const {
    if (found.mode != mark.mode || !found.nodes.within(mark.nodes)) return false;
    return found.nodes == mark.nodes || found.nodes == (mark.nodes & numa_.cpuset());
  }

  [[nodiscard]] bool is_programs(Range range) const {
    const std::uint64_t last = (range.size() / page_) - 1;
    const std::uint64_t steps = std::min(last, max_probes - 1);
    for (std::uint64_t step = 0; step <= steps; ++step) {
      const Policy found =
          numa_.policy_at(range.begin + (step == 0 ? 0 : last * step / steps * page_));
      if (found.mode == MPOL_DEFAULT) continue;
      if (found.mode == MPOL_PREFERRED && !(found.nodes & memkinds_).empty()) continue;
      if (std::ranges::none_of(*our_marks, [&](const Policy& mark) { return is(found, mark); }))
        return true;
    }
    return false;
  }

  // Where the user's policy names nodes, mbind sends the pages there.
  bool move_out(Range range) {
    split_huge_pages_at_edges(range);
    const bool have_left = numa_.policy_of_thread().nodes.empty() && sides_.leave(range);
    return numa_.set_policy(range, {}, have_left ? 0 : MPOL_MF_MOVE);
  }

  // A huge page that straddles an edge would move whole. Advising part of one splits it, and
  // MADV_COLD does little else.
  void split_huge_pages_at_edges(Range range) const {
    // A page of table entries maps one huge page.
    const std::uint64_t huge_page = page_ * (page_ / sizeof(std::uint64_t));
    const auto split = [&](std::uintptr_t edge, std::uintptr_t page) {
      if (edge % huge_page != 0) madvise(reinterpret_cast<void*>(page), page_, MADV_COLD);
    };
    split(range.begin, range.begin);
    split(range.end, range.end - page_);
  }

  Numa numa_;
  std::uint64_t page_ = page_size();
  Policy mark_;
  NodeMask memkinds_;  // it marks its heap with one of these
  Sides sides_{numa_, mark_.nodes};
};

}  // namespace

std::unique_ptr<Pages> open_node_pages(const std::vector<std::uint32_t>& nodes, bool of_memkind) {
  return std::make_unique<NodePages>(nodes, of_memkind);
}

}  // namespace tierwise::backends
