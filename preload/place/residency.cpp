#include "preload/place/residency.h"

#include <fcntl.h>

#include <charconv>
#include <vector>

#include "backends/pages.h"
#include "base/unique_fd.h"

namespace tierwise::place {
namespace {

using backends::Range;

constexpr std::uint64_t samples_of_a_site = 512;
constexpr std::size_t batch_size = 1024;

// Evenly spaced pages stand for a large site.
void ask_nodes(std::span<const std::uint32_t> nodes, std::span<const SitePages> asked,
               Nanoseconds deadline, std::span<Residency> by_site) {
  const std::uint64_t page = backends::page_size();
  std::vector<std::uint64_t> strides(by_site.size());
  for (const auto& [site, pages] : asked) strides[site] += pages.size();
  // Odd, so as not to fall in step with a program's own strides.
  for (std::uint64_t& stride : strides) stride = ((stride / page / samples_of_a_site) | 1) * page;

  std::vector<std::uintptr_t> addresses;
  std::vector<SiteIndex> owners;
  std::vector<std::uint64_t> skip(by_site.size());
  for (const auto& [site, pages] : asked) {
    for (; skip[site] < pages.size(); skip[site] += strides[site]) {
      addresses.push_back(pages.begin + skip[site]);
      owners.push_back(site);
    }
    skip[site] -= pages.size();
  }
  std::vector<int> found(batch_size);
  for (std::size_t first = 0; first < addresses.size() && now() < deadline; first += batch_size) {
    const std::size_t count = std::min(batch_size, addresses.size() - first);
    if (syscall(SYS_move_pages, 0, count, &addresses[first], nullptr, found.data(), 0) != 0) return;
    for (std::size_t index = 0; index < count; ++index) {
      if (found[index] < 0) continue;
      const SiteIndex site = owners[first + index];
      by_site[site].present += strides[site];
      if (std::ranges::count(nodes, static_cast<std::uint32_t>(found[index])) != 0)
        by_site[site].resident += strides[site];
    }
  }
}

// Stops when `visit` returns false. Raw calls, as open and read are cancellation points.
void visit_lines(const char* path, auto visit) {
  const UniqueFd file(syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC));
  std::string text;
  for (std::string chunk(4 * KiB, '\0');;) {
    const long count = syscall(SYS_read, file.get(), chunk.data(), chunk.size());
    if (count <= 0) return;
    text.append(chunk, 0, count);
    std::size_t start = 0;
    for (std::size_t end = 0; (end = text.find('\n', start)) != std::string::npos;
         start = end + 1) {
      if (!visit(std::string_view(text).substr(start, end - start))) return;
    }
    text.erase(0, start);
  }
}

std::uint64_t number_after(std::string_view line, char mark, int base) {
  const std::size_t start = std::min(line.find_first_not_of(' ', line.find(mark) + 1), line.size());
  std::uint64_t number = 0;
  std::from_chars(line.begin() + start, line.end(), number, base);
  return number;
}

// What smaps says of one, in bytes.
struct Mapping {
  Range pages;
  bool has_file = false;
  std::uint64_t present = 0;
  std::uint64_t anonymous = 0;
  std::uint64_t huge = 0;
};

Residency in_huge_pages(const Mapping& mapping) { return {mapping.present, mapping.huge}; }

// A file has all its space from the start. Pages that are written after a fork are anonymous.
Residency in_files(const Mapping& mapping) {
  if (!mapping.has_file) return {mapping.present, 0};
  return {mapping.pages.size(), surplus(mapping.pages.size(), mapping.anonymous)};
}

// The kernel counts by mapping. Advice gives placed pages mappings of their own, but neighbours
// share one, and then its figures.
void ask_smaps(Residency (*measure)(const Mapping&), std::span<const SitePages> asked,
               Nanoseconds deadline, std::span<Residency> by_site) {
  Mapping mapping;
  visit_lines("/proc/thread-self/smaps", [&](std::string_view line) {
    if (std::uintptr_t begin = 0;
        *std::from_chars(line.begin(), line.end(), begin, 16).ptr == '-') {
      mapping = {{begin, number_after(line, '-', 16)}, line.find('/') != std::string_view::npos};
      while (!asked.empty() && asked.front().pages.end <= begin) asked = asked.subspan(1);
    } else if (line.starts_with("Rss:")) {
      mapping.present = number_after(line, ':', 10) * KiB;
    } else if (line.starts_with("Anonymous:")) {
      mapping.anonymous = number_after(line, ':', 10) * KiB;
    } else if (line.starts_with("AnonHugePages:")) {
      mapping.huge = number_after(line, ':', 10) * KiB;
      const auto [present, resident] = measure(mapping);
      const Range whole = mapping.pages;
      for (const auto& [site, pages] : asked) {
        if (pages.begin >= whole.end) break;
        const Range shared{std::max(pages.begin, whole.begin), std::min(pages.end, whole.end)};
        const double part = static_cast<double>(shared.size()) / static_cast<double>(whole.size());
        by_site[site].present += static_cast<std::uint64_t>(part * static_cast<double>(present));
        by_site[site].resident += static_cast<std::uint64_t>(part * static_cast<double>(resident));
      }
      return now() < deadline;
    }
    return !asked.empty();
  });
}

}  // namespace

void add_residency(const plan::Tier& tier, std::span<const SitePages> asked, Nanoseconds deadline,
                   std::span<Residency> by_site) {
  if (tier.backend == plan::Backend::hugepages) {
    ask_smaps(in_huge_pages, asked, deadline, by_site);
  } else if (tier.backend == plan::Backend::file) {
    ask_smaps(in_files, asked, deadline, by_site);
  } else {
    ask_nodes(tier.nodes, asked, deadline, by_site);
  }
}

}  // namespace tierwise::place
