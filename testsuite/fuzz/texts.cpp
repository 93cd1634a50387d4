// The files that people type. What is read from them must survive being written and read again.
#include "advisor/peers/locations.h"
#include "advisor/peers/tiers.h"
#include "advisor/refresh/sources.h"
#include "testsuite/fuzz/targets.h"

namespace tierwise::fuzz {

void plan_file(std::string_view input) {
  plan::parse_modules(input, "plan");
  const plan::Plan read = plan::parse_plan(input, "plan");
  const std::string written = format_plan(read);
  require(format_plan(must_read([&] { return plan::parse_plan(written, "again"); })) == written);

  const advisor::Sources sources(input, "plan");
  for (const plan::Site& site : read.sites) {
    for (const auto& [function, line] : sources.steps(site.frames).value_or(advisor::Steps{})) {
      const std::span<const advisor::Call> calls = sources.calls(function);
      const advisor::Digest text = 1;
      advisor::follow(line, calls, {{calls.begin(), calls.end()}});
      advisor::follow(line, calls, {{calls.begin(), calls.end()}, {&text, 1}});
    }
  }
}

void tiers_file(std::string_view input) {
  const advisor::TiersFile read = advisor::parse_any_tiers(input, "tiers");
  require(!read.tiers.empty());
  if (!read.allocators.empty()) return require(read.allocators.size() == read.tiers.size());
  const std::string written = format_tiers(read.tiers);
  require(must_read([&] { return plan::parse_tiers(written, "again"); }).size() ==
          read.tiers.size());
}

void locations_file(std::string_view input) {
  const std::vector<std::string> allocators{"posix", "memkind/hbwmalloc"};
  require(!advisor::parse_locations(input, "locations", allocators).rules.empty());
}

}  // namespace tierwise::fuzz
