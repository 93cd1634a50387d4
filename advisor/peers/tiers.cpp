#include "advisor/peers/tiers.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "advisor/peers/allocators.h"
#include "advisor/peers/lines.h"
#include "plan/toml_file.h"

namespace tierwise::advisor {
namespace {

enum class TiersFormat : std::uint8_t { tierwise, hmem_advisor, flexmalloc };

constexpr const char* write_heading = "write `# Memory configuration for allocator NAME`";

// The allocator that a heading of FlexMalloc's names, in lower case. Other lines have none.
std::optional<std::string> heading_of(std::string_view line) {
  constexpr std::string_view heading = "#memoryconfigurationforallocator";
  std::string letters = plan::lowercase(line);
  std::erase_if(letters, [](char letter) { return letter == ' ' || letter == '\t'; });
  if (!letters.starts_with(heading)) return std::nullopt;
  return letters.substr(heading.size());
}

// The first line that is no comment tells the three apart.
TiersFormat format_of(std::string_view text, const std::string& file_name) {
  std::optional<TiersFormat> format;
  for_each_line(text, file_name, [&](std::string_view line) {
    if (format) return;
    const bool is_setting = line.starts_with('@') || plan::lowercase(line).starts_with("size ");
    if (heading_of(line) || (is_setting && line.find_first_of(",=") == std::string_view::npos)) {
      format = TiersFormat::flexmalloc;
    } else if (!line.starts_with('#')) {
      const bool toml = line.starts_with('[') || line.find('=') != std::string_view::npos;
      format = toml ? TiersFormat::tierwise : TiersFormat::hmem_advisor;
    }
  });
  return format.value_or(TiersFormat::tierwise);
}

std::string_view unquoted(std::string_view field) {
  const bool quoted = field.size() >= 2 && field.starts_with('"') && field.ends_with('"');
  return quoted ? trimmed(field.substr(1, field.size() - 2)) : field;
}

TiersFile parse_hmem(std::string_view text, const std::string& file_name) {
  TiersFile file;
  for_each_line(text, file_name, [&](std::string_view line) {
    std::vector<std::string_view> fields = split(line, ',');
    std::ranges::transform(fields, fields.begin(), unquoted);
    while (!fields.empty() && fields.back().empty()) fields.pop_back();
    if (fields.empty() || fields[0].starts_with('#')) return;
    if (fields.size() != 5) {
      throw Error(fmt::format("the line has {} of 5 fields", fields.size()),
                  "write name,load cost,store cost,size,allocator for hmem_advisor's format, or "
                  "start from what `tierwise tiers` prints");
    }
    plan::add_tier(file.tiers, {.name = plan::parse_name(fields[0]),
                                .capacity = plan::parse_capacity(fields[3]),
                                .load_cost = plan::parse_cost(fields[1]),
                                .store_cost = plan::parse_cost(fields[2])});
    file.allocators.push_back(plan::lowercase(fields[4]));
  });
  if (file.tiers.empty()) throw plan::error_at(file_name, 1, "the file has 0 tiers", "list some");
  // Unplaced blocks are in the tier of posix, which we know by its name.
  const auto posix = std::ranges::find(file.allocators, posix_allocator.name);
  if (posix != file.allocators.end() &&
      std::ranges::count(file.tiers, plan::default_memory, &plan::Tier::name) == 0) {
    file.tiers[static_cast<std::size_t>(posix - file.allocators.begin())].name =
        plan::default_memory;
  }
  return file;
}

std::uint64_t parse_flexmalloc_size(std::string_view line) {
  constexpr std::string_view key = "size";
  if (!plan::lowercase(line).starts_with(key)) {
    throw Error(fmt::format("unknown setting '{}'", line),
                "write one like `Size 256 MBytes` or `@ /mnt/pmem0`");
  }
  const std::string_view size = trimmed(line.substr(key.size()));
  const std::uint64_t bytes = plan::parse_capacity(size);
  if (size.find_first_not_of("0123456789.") == std::string_view::npos) {
    throw Error(fmt::format("the size '{}' has no unit", size), "write it like `Size 256 MBytes`");
  }
  return bytes;
}

TiersFile parse_flexmalloc(std::string_view text, const std::string& file_name) {
  std::array<std::optional<std::uint64_t>, known_allocators.size()> capacities;
  std::size_t current = 0;
  for_each_line(text, file_name, [&](std::string_view line) {
    if (const std::optional<std::string> name = heading_of(line)) {
      current = static_cast<std::size_t>(
          std::ranges::find(known_allocators, *name, &Allocator::name) - known_allocators.begin());
      if (current == known_allocators.size()) {
        throw Error("unknown allocator '" + *name + "'",
                    "use memkind/hbwmalloc, posix or memkind/pmem");
      }
      if (capacities.at(current)) throw Error(*name + " is configured twice", "delete one");
      capacities.at(current) = 0;
    } else if (line.starts_with('#')) {
      // The next size would go to the allocator before.
      if (plan::lowercase(line).find("memory configuration for") != std::string::npos) {
        throw Error("the heading is misspelt", write_heading);
      }
    } else if (!capacities.at(current)) {
      throw Error("the setting has no heading above it", write_heading);
    } else if (!line.starts_with('@')) {
      if (capacities.at(current) != 0) throw Error("the allocator has two sizes", "delete one");
      capacities.at(current) = parse_flexmalloc_size(line);
    }
  });
  TiersFile file;
  for (std::size_t index = 0; index < known_allocators.size(); ++index) {
    const Allocator& allocator = known_allocators.at(index);
    // A program always has posix to fall back on.
    if (!capacities.at(index) && allocator.name != posix_allocator.name) continue;
    file.tiers.push_back(
        {.name = std::string(allocator.tier), .capacity = capacities.at(index).value_or(0)});
    file.allocators.emplace_back(allocator.name);
  }
  return file;
}

}  // namespace

TiersFile parse_any_tiers(std::string_view text, const std::string& file_name) {
  const TiersFormat format = format_of(text, file_name);
  if (format == TiersFormat::hmem_advisor) return parse_hmem(text, file_name);
  if (format == TiersFormat::flexmalloc) return parse_flexmalloc(text, file_name);
  return {.tiers = plan::parse_tiers(text, file_name)};
}

TiersFile read_any_tiers(const std::string& path) {
  return parse_any_tiers(plan::read_file(path, plan::start_from_discovery), path);
}

}  // namespace tierwise::advisor
