#include "advisor/peers/import.h"

#include <fmt/format.h>

#include <algorithm>

#include "advisor/peers/locations.h"
#include "advisor/report/formats.h"
#include "base/size.h"
#include "plan/toml_file.h"

namespace tierwise::advisor {
namespace {

using Frames = std::vector<Frame>;

// A traced stack, with every way to spell each frame.
struct Spelled {
  const WholeStack* stack = nullptr;
  std::vector<const std::vector<LocationFrame>*> frames;
  std::vector<bool> in_site;
};

// The sites that one rule stands for, each with the traced sites that start with it.
using Matches = std::map<Frames, std::set<Frames>>;

class Matcher {
 public:
  // A return address is on the line of its call, or on a later one. Tools write either.
  enum class Form : std::uint8_t { raw, line_of_call, line_of_return };

  Matcher(std::span<const WholeStack> stacks, Form form, Draft& draft)
      : form_(form), draft_(draft), offsets_(draft.profile) {
    for (const WholeStack& stack : stacks) {
      Spelled& spelled = stacks_.emplace_back(Spelled{&stack});
      auto own = stack.site.begin();
      for (const Frame& frame : stack.frames) {
        const bool in_site = own != stack.site.end() && *own == frame;
        own += static_cast<int>(in_site);
        spelled.in_site.push_back(in_site);
        spelled.frames.push_back(in_site ? &spell(frame) : nullptr);
      }
    }
  }

  [[nodiscard]] Matches match(const LocationRule& rule) const {
    Matches matches;
    for (const Spelled& spelled : stacks_) {
      // A rule may start at any of the runtime's innermost frames, or after them.
      for (std::size_t start = 0; start < spelled.frames.size(); ++start) {
        if (const Frames site = site_for(rule, spelled, start); !site.empty()) {
          matches[site].insert(spelled.stack->site);
          break;
        }
        if (spelled.in_site[start]) break;
      }
    }
    return matches;
  }

 private:
  const std::vector<LocationFrame>& spell(const Frame& frame) {
    const auto [entry, is_new] = spellings_.try_emplace(frame);
    std::vector<LocationFrame>& ways = entry->second;
    if (!is_new) return ways;
    if (form_ == Form::raw) {
      const std::filesystem::path path = draft_.profile.modules[raw(frame.module)].path;
      // Extrae writes the addresses of a program that is not position-independent.
      constexpr std::uint64_t lowest_fixed_address = 4 * MiB;
      const std::uint64_t offset = offsets_.of(frame).value_or(raw(frame.address));
      std::error_code ignored;
      for (const std::filesystem::path& name : {path, canonical(path, ignored)}) {
        ways.push_back({name.filename(), offset});
        if (raw(frame.address) >= offset + lowest_fixed_address) {
          ways.push_back({name.filename(), raw(frame.address)});
        }
      }
    } else {
      const ElfAddress address{raw(frame.address) +
                               static_cast<int>(form_ == Form::line_of_return)};
      for (const SourceFrame& source : draft_.namer.expand({frame.module, address})) {
        ways.push_back({plan::lowercase(base_name(source.file)), source.line});
      }
    }
    for (const LocationFrame& way : ways) own_files_.insert(way.file);
    return ways;
  }

  // The frames of a site that the rule spans. Empty unless it matches.
  [[nodiscard]] Frames site_for(const LocationRule& rule, const Spelled& spelled,
                                std::size_t start) const {
    Frames site;
    bool compared = false;
    for (std::size_t at = start; const LocationFrame& wanted : rule.frames) {
      if (at == spelled.frames.size())
        return spelled.stack->is_complete || !compared ? Frames{} : site;
      if (spelled.in_site[at]) site.push_back(spelled.stack->frames[at]);
      if (!wanted.file.empty()) {
        // The runtimes differ from host to host, and a plan does not name their frames.
        const bool fits = spelled.in_site[at] ? std::ranges::count(*spelled.frames[at], wanted) != 0
                                              : !own_files_.contains(wanted.file);
        if (!fits) return {};
        compared |= spelled.in_site[at];
      }
      ++at;
    }
    return compared ? site : Frames{};
  }

  Form form_;
  Draft& draft_;
  FileOffsets offsets_;
  std::map<Frame, std::vector<LocationFrame>> spellings_;
  std::set<std::string> own_files_;
  std::vector<Spelled> stacks_;
};

std::vector<Matches> match_all(const Locations& locations, std::span<const WholeStack> stacks,
                               Draft& draft) {
  const auto in_form = [&](Matcher::Form form) {
    const Matcher matcher(stacks, form, draft);
    std::vector<Matches> all;
    all.reserve(locations.rules.size());
    for (const LocationRule& rule : locations.rules) all.push_back(matcher.match(rule));
    return all;
  };
  if (locations.are_raw) return in_form(Matcher::Form::raw);
  std::vector<Matches> by_call = in_form(Matcher::Form::line_of_call);
  std::vector<Matches> by_return = in_form(Matcher::Form::line_of_return);
  const auto misses = [](const auto& all) { return std::ranges::count_if(all, &Matches::empty); };
  if (misses(by_return) >= misses(by_call)) return by_call;
  draft.remarks.emplace_back(
      "check: the lines are taken as those that calls return to, since more match so; if the "
      "source has changed, they may name their neighbours");
  return by_return;
}

class Importer {
 public:
  explicit Importer(Draft& draft) : draft_(draft) {
    for (const Object& object : draft.profile.objects) {
      if (object.stack.kind == ObjectKind::heap) objects_.emplace(object.stack.frames, &object);
      executables_.insert(object.executables.begin(), object.executables.end());
    }
  }

  bool add_heap(const LocationRule& rule, const Matches& matches, std::string_view tier) {
    for (const auto& [frames, traced] : matches) {
      if (!claim(frames, rule)) continue;
      plan::Site site{.name = printable(draft_.namer.name({.frames = frames}).label),
                      .frames = frames};
      for (const Frames& one : traced) {
        const auto [begin, end] = objects_.equal_range(one);
        for (auto entry = begin; entry != end; ++entry) weigh(*entry->second, site);
      }
      add(std::move(site), tier);
    }
    return !matches.empty();
  }

  bool add_static(const LocationRule& rule, std::string_view tier) {
    const std::string& name = rule.text;
    bool found = false;
    for (const ModuleId executable : executables_) {
      const symbols::Static* const variable = draft_.find_static(executable, name);
      if (variable == nullptr) continue;
      found = true;
      const Frames address{{executable, ElfAddress{variable->start}}};
      if (!claim(address, rule)) continue;
      draft_.executables.insert(executable);
      add({.name = printable(name),
           .kind = ObjectKind::static_data,
           .frames = address,
           .quota = round_up(variable->size, 4 * KiB) + 4 * KiB,
           .max_size = variable->size},
          tier);
    }
    return found;
  }

 private:
  // The first rule that names a site decides.
  bool claim(const Frames& site, const LocationRule& rule) {
    const auto [first, is_new] = added_.try_emplace(site, &rule);
    if (first->second->allocator != rule.allocator) {
      draft_.remarks.push_back(fmt::format("an earlier line gives {} to {}, not {}", rule.text,
                                           first->second->allocator, rule.allocator));
    }
    return is_new;
  }

  void weigh(const Object& object, plan::Site& site) {
    draft_.executables.insert(object.executables.begin(), object.executables.end());
    site.quota += object.process_footprint;
    site.processes = std::max(site.processes, object.processes);
    site.max_size = std::max(site.max_size, object.requests.max_size);
  }

  void add(plan::Site site, std::string_view tier) {
    site.tier = tier;
    site.rank = static_cast<std::uint32_t>(draft_.plan.sites.size() + 1);
    if (tier == plan::slow) site.quota = 0;
    draft_.plan.sites.push_back(std::move(site));
  }

  Draft& draft_;
  std::multimap<Frames, const Object*> objects_;
  std::set<ModuleId> executables_;
  std::map<Frames, const LocationRule*> added_;
};

}  // namespace

void import_locations(std::string_view text, const std::string& file_name,
                      std::span<const WholeStack> stacks, const Allocators& allocators,
                      Draft& draft) {
  const Locations locations = parse_locations(text, file_name, allocators.names);
  const auto is_used = [&](std::string_view allocator) {
    return std::ranges::count(locations.rules, allocator, &LocationRule::allocator) != 0;
  };
  const bool lacks_hbm = !allocators.are_configured && !is_used(hbw_allocator.name);
  const std::string_view fastest = lacks_hbm ? posix_allocator.name : allocators.names[0];
  // What a file does not list goes to posix, unless the file is there to list those.
  if (fastest == posix_allocator.name && !is_used(fastest)) draft.plan.unseen = plan::fast;
  draft.plan.pack_small = draft.profile.pack_small;

  Importer importer(draft);
  const std::vector<Matches> matches = match_all(locations, stacks, draft);
  std::size_t found = 0;
  for (std::size_t at = 0; const LocationRule& rule : locations.rules) {
    const std::string_view tier = rule.allocator == fastest ? plan::fast : plan::slow;
    const bool matched = rule.frames.empty() ? importer.add_static(rule, tier)
                                             : importer.add_heap(rule, matches[at], tier);
    ++at;
    found += static_cast<std::size_t>(matched);
    if (!matched) draft.remarks.push_back("matches nothing in the trace: " + rule.text);
  }
  if (locations.unresolved != 0) {
    draft.remarks.push_back("left out: " + count_of(locations.unresolved, "location") +
                            " with only unresolved frames");
  }
  draft.summary = fmt::format("Found {} of the {} of {}, as {}; {} is the fast tier.", found,
                              count_of(locations.rules.size() + locations.unresolved, "location"),
                              file_name, count_of(draft.plan.sites.size(), "site"), fastest);
}

}  // namespace tierwise::advisor
