#include "cli/proof.h"

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/printable.h"
#include "base/proof_count.h"
#include "base/size.h"
#include "plan/plan.h"

namespace tierwise::cli {
namespace {

constexpr std::size_t most_rows = 10;
constexpr const char* columns = "{:>10}  {:>9}  {:>9}  {:>8}  {:<6}  {}";

std::string processes(std::size_t count) {
  return fmt::format("{} process{}", count, count == 1 ? "" : "es");
}

// Rounded down, so that 100% means all.
std::string percent(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? "-" : fmt::format("{}%", 100 * part / whole);
}

}  // namespace

void Proof::Site::operator+=(const Site& other) {
  matches += other.matches;
  placed += other.placed;
  refused += other.refused;
  present += other.present;
  resident += other.resident;
}

std::string Proof::Site::row() const {
  return '\n' + fmt::format(columns, matches, format_size(placed), format_size(refused),
                            percent(resident, present), printable(tier), printable(name));
}

Proof::Proof(const std::filesystem::path& folder) {
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".json") add(entry.path());
    if (entry.path().filename() == proof_count_name)
      omits_processes_ = entry.file_size() > max_proof_files;
  }
}

void Proof::add(const std::filesystem::path& file) {
  const auto process =
      nlohmann::json::parse(std::ifstream(file), nullptr, /*allow_exceptions=*/false);
  if (process.contains("idle") || process.contains("failed")) {
    ++idle_;
    idle_were_told_ = process.contains("failed");
    idle_reason_ = process[idle_were_told_ ? "failed" : "idle"];
    return;
  }
  ++processes_;
  // One that is killed may not even have written its file.
  if (!process.is_object() || !process.value("complete", false)) ++incomplete_;
  if (!process.contains("sites")) return;
  fast_is_huge_pages_ = process.at("backend") == "hugepages";
  missed_mappings_ += process.at("missed_mappings").get<std::uint64_t>();
  for (std::size_t position = 0; const nlohmann::json& entry : process["sites"]) {
    const std::string name = entry.at("name");
    Site& site = sites_[{position++, name}];
    site.name = name.empty() ? fmt::format("site {}", position) : name;
    site.tier = entry.at("tier");
    site.backend = entry.at("backend");
    site += {.matches = entry.at("allocations"),
             .placed = entry.at(site.tier == plan::slow ? "demoted_bytes" : "placed_bytes"),
             .refused = entry.at("unfit_bytes"),
             .present = entry.at("present_bytes"),
             .resident = entry.at("resident_bytes")};
  }
}

std::string Proof::table() const {
  std::string rows;
  std::size_t count = 0;
  Site rest;
  for (const auto& [key, site] : sites_) {
    if (site.tier == plan::slow && site.placed == 0) continue;
    if (++count <= most_rows) {
      rows += site.row();
    } else {
      rest += site;
    }
  }
  if (count == 0) return "";
  rest.name = fmt::format("{} more", count - most_rows);
  return fmt::format("placement in {} on this host{}\n", processes(processes_),
                     fast_is_huge_pages_ ? ", with huge pages as the fast tier" : "") +
         fmt::format(columns, "Matches", "Placed", "Refused", "Resident", "Tier", "Site") + rows +
         (count > most_rows ? rest.row() : "");
}

std::vector<std::string> Proof::warnings() const {
  std::vector<std::string> lines;
  std::size_t planned = 0;
  std::size_t unmatched = 0;
  Site on_nodes;
  Site in_files;
  for (const auto& [key, site] : sites_) {
    if (site.backend != "hugepages") (site.backend == "file" ? in_files : on_nodes) += site;
    if (site.tier == plan::slow) continue;
    ++planned;
    unmatched += site.matches == 0 ? 1 : 0;
  }
  if (processes_ > incomplete_ && sites_.empty()) {
    lines.emplace_back("the plan chooses no site; give advisor a larger --fast, or a longer run");
  }
  if (unmatched != 0) {
    lines.push_back(fmt::format(
        "{} of the plan's {} sites never matched; if they should have, trace a run like this one",
        unmatched, planned));
  }
  if (on_nodes.resident < on_nodes.present / 10 * 9) {
    lines.push_back(
        fmt::format("only {} of the placed pages were in their tier, which was probably full; see "
                    "`numastat -m`, or lower the plan's budget",
                    percent(on_nodes.resident, on_nodes.present)));
  }
  if (in_files.resident < in_files.present / 10 * 9) {
    lines.push_back(fmt::format(
        "only {} of the pages that got files were still in them; after a fork, written pages may "
        "go to ordinary memory, so start programs with posix_spawn",
        percent(in_files.resident, in_files.present)));
  }
  if (missed_mappings_ != 0) {
    lines.push_back(fmt::format(
        "calls of mmap and its kin that went on unplaced, as a thread held up libplace.so: {}",
        missed_mappings_));
  }
  if (omits_processes_) {
    lines.push_back(fmt::format(
        "processes beyond the first {} or so are left out; use --stats for the figures of all",
        max_proof_files));
  }
  if (incomplete_ != 0) {
    lines.push_back("the figures of " + processes(incomplete_) +
                    " end early, by a kill or an exec or because it still runs");
  }
  if (idle_ != 0 && (processes_ != 0 || !idle_were_told_)) {
    lines.push_back(processes(idle_) + " placed nothing: " + printable(idle_reason_));
  }
  return lines;
}

}  // namespace tierwise::cli
