// libplace.so's start-up, and its answers about modules and call stacks.
#include "preload/observer.h"

#include <utility>

#include "preload/frame_rule.h"
#include "preload/lifecycle.h"
#include "preload/place/books.h"
#include "preload/place/filed.h"
#include "preload/place/matcher.h"
#include "preload/place/packer.h"
#include "preload/place/placer.h"
#include "preload/place/redirection.h"
#include "preload/place/regions.h"
#include "preload/place/settings.h"
#include "preload/place/size_filter.h"
#include "preload/place/subsets.h"
#include "preload/warn.h"

namespace tierwise::preload::observer {
namespace {

struct Sites {
  place::Matcher matcher;
  std::string plan_path;
  bool redirected = false;  // at first
  bool warned_of_another_build = false;
};

constinit Sites* sites = nullptr;

// A plan that was edited by hand must not lead us outside the module.
void place_statics_of(const Module& module) {
  for (place::SiteIndex index = 0; index < place::books->sites.size(); ++index) {
    const plan::Site& site = place::books->sites[index];
    if (site.kind != ObjectKind::static_data || !sites->matcher.is_in(site.frames[0], module.id))
      continue;
    const std::uintptr_t address = module.bias + raw(site.frames[0].address);
    if (module.holds(address) && site.max_size <= module.end - address) {
      place::place_static(index, address, site.max_size);
    }
  }
}

// So that `tierwise run` can tell this from a command that the plan does not name.
void note_idle(const char* kind, const char* reason) noexcept try {
  if (place::books != nullptr) return;
  place::StatisticsFiles(/*with_users=*/false).write(place::field(kind, reason), /*complete=*/true);
} catch (const std::bad_alloc&) {
  warn("no memory is left to write statistics; raise ulimit -v");
}

void start_or_throw() {
  std::optional<place::Settings> settings = place::read_settings();
  if (!settings) return;
  const place::Routing& routing = settings->routing;
  if (routing.destinations.empty()) return note_idle("idle", "every object is in its tier already");
  place::books = new place::Books(*settings);
  const std::span<const plan::Site> chosen = place::books->sites;
  if (chosen.empty() || !load_unwinder()) return;
  place::size_filter = new place::SizeFilter(routing, settings->filters_sizes);
  const place::BySize<bool> small_sizes = place::size_filter->small_sizes();
  const bool redirects = settings->packs_small && (place::books->serves_blocks ||
                                                   std::ranges::count(small_sizes, true) != 0);
  if (redirects) place::start_packing(chosen.size());
  sites = new Sites{{settings->modules, routing.sites}, settings->plan_path, redirects};
  for (const Module* const module : modules()) module_loaded(*module);
  if (const Verdict verdict = judge(ObjectKind::stack, main_stack_frames);
      place::is_chosen(verdict)) {
    place::place_main_stack(place::site_of(verdict), chosen[place::site_of(verdict)].max_size);
  }
  place::subsets = new place::Subsets(routing.sites, chosen.size());
  place::has_files = std::ranges::any_of(place::books->tiers, &place::OpenTier::files);
  if (redirects) place::start_redirecting();
  place::books->omits_packing = settings->packs_small && !redirects;
  place::apply_size_filter();
  place::checks_spots = std::ranges::count(chosen, ObjectKind::heap, &plan::Site::kind) != 0;
  for (const plan::Site& site : chosen) {
    place::places_mappings |= site.kind == ObjectKind::mmap;
    place::places_stacks |= site.kind == ObjectKind::stack;
  }
}

}  // namespace

void start() noexcept {
  try {
    start_or_throw();
  } catch (const std::bad_alloc&) {
    warn("no memory is left to read the plan; raise ulimit -v (running without placement)");
  } catch (const std::exception& error) {
    warn("%s (running without placement)", error.what());
    note_idle("failed", error.what());
  }
  if (sites == nullptr) stop_watching_modules();
}

void module_loaded(const Module& module) noexcept {
  if (sites == nullptr) return;
  place::check_imports(module);
  try {
    if (sites->matcher.introduce(module.id, module.name, module.build_id.data()))
      return place_statics_of(module);
  } catch (const std::bad_alloc&) {
    return;  // its sites will not match
  }
  if (module.is_runtime || std::exchange(sites->warned_of_another_build, true)) return;
  warn(
      "%s is for another build of %s, whose sites are not placed; trace a short run, and run "
      "advisor --refresh on the plan",
      sites->plan_path.c_str(), module.name);
}

// It is unmapped by now, and the loader lets no other take its place before we return.
void module_unloaded(const Module& module) noexcept {
  const std::uintptr_t start = round_down(module.start, place::page_size());
  place::note_unmapping({start, round_up(module.end - start, place::page_size())});
}

bool wants_more_frames(Subject subject, std::span<const Frame> frames) noexcept {
  return sites->matcher.has_longer_site(subject.kind, frames);
}

Verdict judge(ObjectKind kind, std::span<const Frame> frames) noexcept {
  const std::optional<std::size_t> site = sites->matcher.match(kind, frames);
  if (!site) return Verdict::none;
  return *site < place::books->sites.size() ? place::chosen(static_cast<place::SiteIndex>(*site))
                                            : place::not_chosen;
}

void thread_starts(Verdict verdict, Range stack) noexcept {
  if (!place::is_chosen(verdict) || stack.size == 0) return;
  place::place_thread_stack(place::site_of(verdict),
                            place::books->sites[place::site_of(verdict)].max_size, stack);
}

void hooks_will_be_bypassed() noexcept {
  place::stop_redirecting("a library", "is opened with", "RTLD_DEEPBIND");
}

void before_thread() noexcept {}
void loader_allocates() noexcept {}

void before_fork() noexcept {
  if (place::books != nullptr) place::books->statistics.before_fork();
  place::freeze_files();
}

void after_fork_in_parent() noexcept { place::thaw_files(); }

void after_fork_in_child() noexcept {
  if (place::subsets != nullptr) place::subsets->restart();
  place::forget_cached_requests();
  // A signal handler that forked may have interrupted a change of the books.
  if (!lock_is_nested()) {
    place::keep_books([](place::Ledgers& ledgers) {
      place::renumber_forking_thread();
      ledgers.restart_in_child();
    });
  }
  if (place::books != nullptr) place::books->statistics.restart_in_child();
}

void at_exit() noexcept {
  place::keep_books([](place::Ledgers&) {
    place::count_cached_requests();
    place::books->statistics.finish();
    // The end of redirection has had its own line, with the right remedy.
    if (sites == nullptr || (sites->redirected && !place::redirects)) return;
    place::books->statistics.warn_if_nothing_matched(sites->plan_path.c_str());
  });
}

}  // namespace tierwise::preload::observer
