// Ledgers over imaginary pages.
#pragma once

#include "preload/place/ledgers.h"

namespace tierwise::place {

inline const std::uint64_t page = page_size();

// Stands in for the kernel, where a page has one mark at most.
struct FakePages final : Pages {
  using Kernel = std::map<std::string, FakePages*>;
  explicit FakePages(const Kernel& all) : kernel(&all) {}

  bool mark(Range range) override {
    unmark(range);
    marked.add(range);
    return true;
  }
  void unmark(Range range) override {
    for (const auto& [name, tier] : *kernel) tier->marked.remove(range);
  }
  bool may_be_marked(std::uintptr_t at) override { return marked.bytes_in({at, at + 1}) != 0; }
  bool bind(Range range) override {
    moved += range.size();
    return mark(range);
  }
  bool renew(Range range) override { return mark(range); }
  bool evict(Range range) override {
    const std::uint64_t bytes = marked.bytes_in(range);
    moved += bytes;
    marked.remove(range);
    return bytes != 0;
  }

  const Kernel* kernel;
  Intervals marked;
  std::uint64_t moved = 0;
};

inline const std::vector<plan::Tier> one_tier{{.name = "dram"}};

inline plan::Plan plan_with(std::initializer_list<std::uint64_t> quotas, std::uint64_t budget,
                            std::uint32_t processes = 1, std::uint64_t planned = 0) {
  plan::Plan plan{.budgets = {{"fast", budget * page, planned * page}}};
  for (const auto quota : quotas) {
    plan.sites.push_back({.tier = "fast", .quota = quota * page, .processes = processes});
  }
  return plan;
}

// Sizes and addresses are in pages.
struct Books {
  explicit Books(const plan::Plan& plan, std::span<const plan::Tier> tiers = one_tier,
                 std::uint32_t processes = 1)
      : routing(find_routes(plan::parse_plan(format_plan(plan), "my.plan"), "my.plan", tiers, 0,
                            processes)),
        all_pages(open(routing)),
        ledgers(routing, all_pages, filter, 0) {}
  Books(std::initializer_list<std::uint64_t> quotas, std::uint64_t budget,
        std::uint32_t processes = 1)
      : Books(plan_with(quotas, budget, processes)) {}

  std::vector<std::unique_ptr<Pages>> open(const Routing& routes) {
    std::vector<std::unique_ptr<Pages>> result;
    for (const Destination& destination : routes.destinations) {
      if (destination.direction == Direction::stays) {
        result.push_back(std::make_unique<backends::DefaultPages>());
      } else {
        auto own = std::make_unique<FakePages>(kernel);
        kernel[destination.tier.name] = own.get();
        result.push_back(std::move(own));
      }
    }
    return result;
  }
  std::uint64_t place(SiteIndex site, std::uint64_t at, std::uint64_t size) {
    return ledgers.place(site, {at * page, size * page}).placed / page;
  }
  void free(std::uint64_t at) { ledgers.release(at * page); }
  // Of the first tier that marks.
  [[nodiscard]] FakePages& pages() const {
    return dynamic_cast<FakePages&>(**std::ranges::find_if(all_pages, &Pages::marks));
  }
  [[nodiscard]] std::uint64_t marked(std::uint64_t at = 0, std::uint64_t size = 1U << 30) const {
    return pages().marked.bytes_in({at * page, (at + size) * page}) / page;
  }
  [[nodiscard]] std::uint64_t in(const std::string& tier, std::uint64_t at = 0,
                                 std::uint64_t size = 1U << 30) const {
    return kernel.at(tier)->marked.bytes_in({at * page, (at + size) * page}) / page;
  }

  FakePages::Kernel kernel;
  AddressFilter filter;
  Routing routing;
  std::vector<std::unique_ptr<Pages>> all_pages;
  Ledgers ledgers;
};

}  // namespace tierwise::place
