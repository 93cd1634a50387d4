#include "preload/place/books.h"

#include "base/error.h"
#include "base/resource_limits.h"
#include "preload/place/placer.h"
#include "preload/place/redirection.h"

namespace tierwise::place {
namespace {

// Moving pages out and in again at this rate takes about a hundredth of one CPU.
constexpr std::uint64_t return_rate = 8 * MiB;

std::unique_ptr<Pages> open_pages(plan::Tier& tier, OpenTier& open,
                                  const backends::ProgramsAdvice& advice) {
  if (tier.backend == plan::Backend::nodes) return backends::open_node_pages(tier.nodes);
  if (tier.backend == plan::Backend::hugepages) return backends::open_huge_pages(advice);
  if (tier.backend == plan::Backend::file) {
    auto files = std::make_unique<backends::FilePages>(tier.folder);
    open.files = files.get();
    return files;
  }
  tier.nodes = open.memkind.emplace(tier.backend).nodes();
  return backends::open_node_pages(tier.nodes, /*of_memkind=*/true);
}

std::vector<std::unique_ptr<Pages>> open_all(std::span<Destination> destinations,
                                             std::span<OpenTier> tiers,
                                             const backends::ProgramsAdvice& advice) {
  std::vector<std::unique_ptr<Pages>> all;
  for (Destination& destination : destinations) {
    if (destination.direction == Direction::stays) {
      all.push_back(std::make_unique<backends::DefaultPages>());
    } else if (!all.empty() && destination.tier.backend == plan::Backend::hugepages) {
      throw Error("the tier '" + destination.tier.name +
                      "' is not the fastest, so its back end cannot be hugepages",
                  "list its nodes in the tiers file, and remove its 'backend'");
    } else {
      all.push_back(open_pages(destination.tier, tiers[all.size()], advice));
    }
  }
  return all;
}

// The number is the layout's.
std::string host_books_path() { return "/dev/shm/tierwise-1-" + std::to_string(geteuid()); }

const char* remedy_for_book() {
  if (errno == EUSERS) return "place fewer processes at once";
  if (errno == ESTALE) return "keep that file while jobs run (see RemoveIPC in logind.conf)";
  return remedy_or("make /dev/shm writable, and have that file removed unless it is yours alone");
}

void warn_of_private_shares(const char* path) {
  static constinit bool warned = false;
  if (std::exchange(warned, true)) return;
  preload::warn(
      "cannot use %s: %m, so each process keeps its own share, and more than were traced can "
      "exceed the budget; %s",
      path, remedy_for_book());
}

bool has_backend(const Settings& settings, plan::Backend backend) {
  return settings.routing.destinations[0].tier.backend == backend;
}

}  // namespace

Books::Books(Settings& settings)
    : tiers(settings.routing.destinations.size()),
      pages(open_all(settings.routing.destinations, tiers, programs_advice)),
      ledgers(settings.routing, pages, our_blocks, return_rate),
      pools(ledgers, has_backend(settings, plan::Backend::hugepages)),
      statistics(settings.routing, ledgers),
      sites(settings.routing.sites.begin(),
            settings.routing.sites.begin() + std::ssize(settings.routing.routes)),
      unseen(settings.routing.unseen),
      serves_blocks(std::ranges::any_of(
          tiers, [](const OpenTier& tier) { return tier.memkind || tier.files != nullptr; })),
      allocator_is_glibcs(next_allocator_is_glibcs()) {
  ledgers.join_host(host_books_path(), settings.plan_identity, settings.routing,
                    warn_of_private_shares);
  if (statistics.are_written()) {
    ledgers.set_onlooker([](SiteIndex site) { books->statistics.before_block_ends(site); });
  }
}

}  // namespace tierwise::place
