#include "plan/plan.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "plan/tiers.h"
#include "plan/toml_file.h"

namespace tierwise::plan {
namespace {

constexpr std::string_view blanks = " \t\r\n";

void check_version(const Value& root) {
  const std::optional<Value> version = root.find("version");
  if (!version) throw root.error("this is no plan: it has no 'version'", "make one with advisor");
  if (const std::uint32_t found = version->number(0); found != format_version) {
    throw version->error("this plan has version " + std::to_string(found) + ", not " +
                             std::to_string(format_version),
                         "make it again with this release's advisor");
  }
}

std::vector<Module> read_modules(const Value& list) {
  std::vector<Module> modules;
  for (const Value& entry : list.items()) {
    entry.check_count(modules.size() + 1, max_modules, "modules");
    entry.allow_only({"name", "build_id", "executable"});
    Module& module = modules.emplace_back(Module{.name = entry.at("name").text()});
    if (const auto id = entry.find("build_id")) module.build_id = lowercase(id->text());
    if (const auto executable = entry.find("executable")) module.executable = executable->flag();
  }
  return modules;
}

bool has_budget(const Plan& plan, const std::string& tier) {
  return std::ranges::find(plan.budgets, tier, &Budget::tier) != plan.budgets.end();
}

template <class Number, class Notation>
bool read_number(std::string_view text, Number& number, Notation notation) {
  const auto [rest, failure] = std::from_chars(text.begin(), text.end(), number, notation);
  return failure == std::errc{} && rest == text.end();
}

// Stops after `most` + 1, so that the caller can refuse.
std::vector<std::string_view> words_of(std::string_view text, std::size_t most) {
  std::vector<std::string_view> words;
  std::size_t end = 0;
  for (std::size_t start = 0; (start = text.find_first_not_of(blanks, end)) != std::string::npos;) {
    end = text.find_first_of(blanks, start);
    words.push_back(text.substr(start, end - start));
    if (words.size() > most) break;
  }
  return words;
}

// One string, "0:1a2b 1:2724a", parses several times faster than a list of tables.
std::vector<Frame> read_frames(const Value& value, std::size_t module_count) {
  const std::string text = value.text();
  std::vector<Frame> frames;
  for (const std::string_view word : words_of(text, max_frames)) {
    const std::size_t colon = word.find(':');
    std::uint32_t module = 0;
    std::uint64_t address = 0;
    if (colon == std::string_view::npos || !read_number(word.substr(0, colon), module, 10) ||
        !read_number(word.substr(colon + 1), address, 16)) {
      throw value.error("'" + std::string(word) + "' is not a frame",
                        "write a module's number and a hexadecimal address, like 0:1a2b");
    }
    if (module >= module_count) {
      throw value.error("there is no module " + std::to_string(module),
                        "count the entries of 'modules' from 0");
    }
    frames.push_back({ModuleId{module}, ElfAddress{address}});
  }
  if (frames.size() > max_frames) {
    throw value.error("a site has at most " + std::to_string(max_frames) + " frames",
                      "remove the last ones");
  }
  return frames;
}

ObjectKind read_kind(const Value& value) {
  const auto* const found = std::ranges::find(kind_names, value.name());
  if (found == kind_names.end())
    throw value.error("unknown kind " + value.name(), "use heap, mmap, stack or static");
  return static_cast<ObjectKind>(found - kind_names.begin());
}

Subset read_subset(const Value& value, Subset::By by) {
  constexpr const char* remedy = "write numbers and ranges, like \"3 7-9 12-\"";
  const std::string text = value.text();
  Subset subset{.by = by};
  for (const std::string_view word : words_of(text, max_ranges)) {
    const std::size_t dash = word.find('-');
    const std::string_view last = dash == std::string_view::npos ? word : word.substr(dash + 1);
    Subset::Range& range = subset.ranges.emplace_back();
    if (!read_number(word.substr(0, dash), range.first, 10) ||
        (!last.empty() && !read_number(last, range.last, 10)) || range.last < range.first) {
      throw value.error("'" + std::string(word) + "' is not a range", remedy);
    }
  }
  value.check_count(subset.ranges.size(), max_ranges, "ranges");
  if (subset.is_rest()) throw value.error("this selects no block", remedy);
  return subset;
}

std::vector<Part> read_parts(const Value& value) {
  constexpr const char* remedy = "write rising fractions from 0 to 1, like \"0-0.125 0.5-0.75\"";
  const std::string text = value.text();
  std::vector<Part> parts;
  for (const std::string_view word : words_of(text, max_parts)) {
    const std::size_t dash = word.find('-');
    Part part;
    if (dash == std::string_view::npos ||
        !read_number(word.substr(0, dash), part.begin, std::chars_format::fixed) ||
        !read_number(word.substr(dash + 1), part.end, std::chars_format::fixed) ||
        !std::isless(part.begin, part.end) || part.end > 1) {
      throw value.error("'" + std::string(word) + "' is not a part", remedy);
    }
    const auto overlaps = [&](const Part& other) {
      return part.begin < other.end && other.begin < part.end;
    };
    if (std::ranges::any_of(parts, overlaps)) {
      throw value.error("the part '" + std::string(word) + "' overlaps another", "shorten one");
    }
    if (parts.size() == max_parts) {
      throw value.error("a site has at most " + std::to_string(max_parts) + " parts",
                        "join neighbours, or remove the last ones");
    }
    parts.push_back(part);
  }
  if (parts.empty()) throw value.error("this selects no part", remedy);
  return parts;
}

void note_tier(const std::string& name, const Value& value, Plan& plan) {
  if (!plan.tier_lines.try_emplace(name, value.line()).second) return;
  const std::size_t aliases =
      plan.tier_lines.count(std::string(fast)) + plan.tier_lines.count(std::string(slow));
  value.check_count(plan.tier_lines.size() - aliases, max_tiers, "tiers");
}

std::string read_tier(const Value& value, Plan& plan) {
  std::string name = value.name();
  if (name == fast && name != plan.unseen && !has_budget(plan, name)) {
    throw value.error("the tier 'fast' has no budget", "add it under [budget]");
  }
  note_tier(name, value, plan);
  return name;
}

void read_budgets(const Value& root, Plan& plan) {
  if (const auto budgets = root.find("budget")) {
    for (const Value& budget : budgets->members()) {
      if (has_budget(plan, budget.key())) {
        throw budget.error("the tier '" + budget.key() + "' has two budgets", "remove one");
      }
      plan.budgets.push_back({budget.key(), budget.size()});
      note_tier(budget.key(), budget, plan);
    }
  }
  if (const auto peaks = root.find("planned")) {
    for (const Value& peak : peaks->members()) {
      const auto budget = std::ranges::find(plan.budgets, peak.key(), &Budget::tier);
      if (budget == plan.budgets.end()) {
        throw peak.error("the tier '" + peak.key() + "' has no budget",
                         "correct the name, or add it under [budget]");
      }
      budget->planned = peak.size();
    }
  }
}

Site read_site(const Value& entry, Plan& plan) {
  entry.check_count(plan.sites.size() + 1, max_planned_sites, "sites");
  entry.allow_only({"name", "kind", "tier", "rank", "quota", "processes", "min_size", "max_size",
                    "sizes", "order", "parts", "rest", "frames"});
  Site site{.frames = read_frames(entry.at("frames"), plan.modules.size()),
            .tier = read_tier(entry.at("tier"), plan)};
  if (const auto name = entry.find("name")) site.name = name->text();
  if (const auto kind = entry.find("kind")) site.kind = read_kind(*kind);
  if (const auto rank = entry.find("rank")) site.rank = rank->number(0);
  if (const auto quota = entry.find("quota")) site.quota = quota->size();
  if (const auto processes = entry.find("processes")) site.processes = processes->number(1);
  if (const auto least = entry.find("min_size")) site.min_size = least->size();
  if (const auto most = entry.find("max_size")) site.max_size = most->size();
  for (const auto& [key, by] :
       {std::pair{"sizes", Subset::By::size}, {"order", Subset::By::order}}) {
    const auto ranges = entry.find(key);
    if (!ranges) continue;
    if (site.kind != ObjectKind::heap || !site.subset.is_rest()) {
      throw ranges->error("only a heap site selects blocks, by 'sizes' or by 'order'",
                          "remove this key");
    }
    site.subset = read_subset(*ranges, by);
  }
  if (const auto parts = entry.find("parts")) {
    if (site.kind != ObjectKind::heap && site.kind != ObjectKind::static_data) {
      throw parts->error("only heap blocks and statics are placed in parts", "remove this key");
    }
    site.parts = read_parts(*parts);
  }
  if (const auto rest = entry.find("rest")) site.rest = read_tier(*rest, plan);
  if (site.kind == ObjectKind::static_data && (site.frames.size() != 1 || site.max_size == 0)) {
    throw entry.at("kind").error("a static needs its address and size",
                                 "give the address as its one frame, and set max_size");
  }
  return site;
}

// toml++ would check each character of these comments.
std::string_view without_sources(std::string_view text) {
  while (text.size() > 1 && text.size() <= max_file_size) {
    const std::size_t start = text.rfind('\n', text.size() - 2) + 1;
    if (!text.substr(start).starts_with(source_row)) break;
    text = text.substr(0, start);
  }
  return text;
}

// The shortest digits that read back exactly, without an exponent, whose sign would be a dash.
std::string format_fraction(double fraction) {
  std::array<char, 400> digits{};
  return {digits.begin(),
          std::to_chars(digits.begin(), digits.end(), fraction, std::chars_format::fixed).ptr};
}

std::string format_parts(const std::vector<Part>& parts) {
  std::string text;
  for (const auto& [begin, end] : parts) {
    text += (text.empty() ? "" : " ") + format_fraction(begin) + '-' + format_fraction(end);
  }
  return text;
}

// Leaves defaults out: every line costs each placed program time at its start.
std::string format_site(const Site& site) {
  std::string text = '\n' + toml_comment(site.comment) + "[[site]]\n";
  text += "name = " + toml_string(site.name) + '\n';
  if (site.kind != ObjectKind::heap) {
    text += "kind = " + toml_string(kind_names.at(raw(site.kind))) + '\n';
  }
  text += "tier = " + toml_string(site.tier) + '\n';
  if (site.rank != 0) text += "rank = " + std::to_string(site.rank) + '\n';
  if (site.quota != 0) text += "quota = " + toml_size(site.quota) + '\n';
  if (site.processes > 1) text += "processes = " + std::to_string(site.processes) + '\n';
  if (site.min_size != 0) text += "min_size = " + toml_size(site.min_size) + '\n';
  if (site.max_size != 0) text += "max_size = " + toml_size(site.max_size) + '\n';
  if (!site.subset.is_rest()) {
    text += site.subset.by == Subset::By::size ? "sizes = " : "order = ";
    text += toml_string(format_ranges(site.subset)) + '\n';
  }
  if (!site.parts.empty()) text += "parts = \"" + format_parts(site.parts) + "\"\n";
  if (site.rest != slow) text += "rest = " + toml_string(site.rest) + '\n';
  return text + "frames = \"" + format_frames(site.frames) + "\"\n";
}

}  // namespace

Plan parse_plan(std::string_view text, const std::string& file_name) {
  const TomlFile file(without_sources(text), file_name);
  const Value root = file.root();
  check_version(root);
  root.allow_only({"version", "unseen", "size_filter", "pack_small", "processes", "modules",
                   "budget", "planned", "site"});

  Plan plan{.modules = read_modules(root.at("modules"))};
  if (const auto unseen = root.find("unseen")) {
    plan.unseen = unseen->name();
    note_tier(plan.unseen, *unseen, plan);
  }
  if (const auto filter = root.find("size_filter")) plan.size_filter = filter->flag();
  if (const auto pack = root.find("pack_small")) plan.pack_small = pack->flag();
  if (const auto processes = root.find("processes")) plan.processes = processes->number(1);
  read_budgets(root, plan);
  if (const auto sites = root.find("site")) {
    for (const Value& site : sites->items()) plan.sites.push_back(read_site(site, plan));
  }
  return plan;
}

std::vector<Module> parse_modules(std::string_view text, const std::string& file_name) {
  // A list written before the first table is complete: TOML allows nothing to extend it.
  const std::string_view head = text.substr(0, text.find("\n[budget]") + 1);
  if (!head.empty() && head.find("[[") == std::string_view::npos) {
    const TomlFile file(head, file_name);
    if (const auto modules = file.root().find("modules")) {
      check_version(file.root());
      return read_modules(*modules);
    }
  }
  return parse_plan(text, file_name).modules;
}

std::string format_frames(const std::vector<Frame>& frames) {
  std::string text;
  for (const Frame& frame : frames) {
    std::array<char, 16> digits{};
    char* const end = std::to_chars(digits.begin(), digits.end(), raw(frame.address), 16).ptr;
    if (!text.empty()) text += ' ';
    text.append(std::to_string(raw(frame.module))).append(":").append(digits.begin(), end);
  }
  return text;
}

std::string format_ranges(const Subset& subset) {
  std::string text;
  for (const auto& [first, last] : subset.ranges) {
    text += (text.empty() ? "" : " ") + std::to_string(first);
    if (last != first) text += last == UINT64_MAX ? "-" : '-' + std::to_string(last);
  }
  return text;
}

std::string format_plan(const Plan& plan) {
  std::string text = toml_comment(plan.comment);
  text += "version = " + std::to_string(format_version) + '\n';
  text += "unseen = " + toml_string(plan.unseen) + "  # the tier of sites not listed here\n";
  text += plan.size_filter ? "size_filter = true" : "size_filter = false";
  text += "  # skip requests far below a site's min_size\n";
  text += plan.pack_small ? "pack_small = true" : "pack_small = false";
  text += "  # place blocks under 4 KiB too\n";
  if (plan.processes > 1) {
    text +=
        "processes = " + std::to_string(plan.processes) + "  # at once on one host, in the trace\n";
  }
  text += "\n# A frame is MODULE:ADDRESS, with modules numbered as here.\nmodules = [\n";
  for (std::size_t number = 0; const Module& module : plan.modules) {
    text += "  { name = " + toml_string(module.name);
    text += ", build_id = " + toml_string(module.build_id);
    text += module.executable ? ", executable = true },  # " : " },  # ";
    text += std::to_string(number++) + '\n';
  }
  text += "]\n\n# For all of the job's processes on one host.\n[budget]\n";
  std::string peaks;
  for (const Budget& budget : plan.budgets) {
    text += budget.tier + " = " + toml_size(budget.bytes) + '\n';
    if (budget.planned != 0) peaks += budget.tier + " = " + toml_size(budget.planned) + '\n';
  }
  if (!peaks.empty())
    text += "\n# The most that the sites held at one moment.\n[planned]\n" + peaks;
  for (const Site& site : plan.sites) text += format_site(site);
  return text;
}

}  // namespace tierwise::plan
