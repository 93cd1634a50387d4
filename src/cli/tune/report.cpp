#include "cli/tune/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/printable.h"
#include "base/shell.h"
#include "base/size.h"

namespace tierwise::cli::tune {
namespace {

using Json = nlohmann::ordered_json;

struct Row {
  const Configuration* configuration;
  const Series* merits;
  Comparison comparison;
  std::optional<double> gain_per_mib;  // the ΔFOM/MB of Servat et al.
};

std::vector<Row> rows_of(const Findings& findings, const Stage& stage, double level) {
  if (stage.merits.empty()) return {};
  const std::vector<Comparison> comparisons = compare(stage.merits, level);
  std::vector<Row> rows;
  for (std::size_t index = 0; index < comparisons.size(); ++index) {
    Row row{&findings.configurations[stage.configurations[index]], &stage.merits[index],
            comparisons[index]};
    if (const auto bytes = static_cast<double>(row.configuration->fast_bytes); bytes > 0) {
      row.gain_per_mib = (row.comparison.mean - comparisons[0].mean) / (bytes / MiB);
    }
    rows.push_back(row);
  }
  return rows;
}

std::string change(double ratio) { return fmt::format("{:+.1f}%", (ratio - 1) * 100); }

std::string span_of(const std::optional<Interval>& interval) {
  return interval ? change(interval->low) + " to " + change(interval->high) : "";
}

std::string title_of(const Configuration& configuration) {
  return printable(configuration.name) + " with " + format_size(configuration.budget);
}

std::string table(const Findings& findings, const std::vector<Row>& rows) {
  const Row shortest =
      std::ranges::min(rows, {}, [](const Row& row) { return row.merits->size(); });
  std::size_t width = 0;
  for (const Row& row : rows) width = std::max(width, printable(row.configuration->name).size());
  const auto line = [&](const auto&... cells) {
    std::string text =
        fmt::format("{1:{0}}  {2:>8}  {3:>8}  {4:>9}  {5:>7}  {6:>16}  {7:>9}", width, cells...);
    return text.erase(text.find_last_not_of(' ') + 1) + '\n';
  };
  std::string text = fmt::format("Means of {} interleaved round{}; gains are {}.\n\n",
                                 shortest.merits->size(), shortest.merits->size() == 1 ? "" : "s",
                                 findings.figure.empty() ? "in speed" : "in the figure of merit");
  text += line("", "budget", "uses", findings.figure.empty() ? "seconds" : "figure", "gain",
               fmt::format("{:.0f}% interval", confidence * 100), "ΔFOM/MiB");
  for (const Row& row : rows) {
    const Configuration& tried = *row.configuration;
    const bool is_plain = tried.plan.empty();
    text += line(printable(tried.name), is_plain ? "" : format_size(tried.budget),
                 is_plain ? "" : format_size(tried.fast_bytes),
                 fmt::format("{:.4g}", findings.flip(row.comparison.mean)),
                 is_plain ? "" : change(row.comparison.ratio), span_of(row.comparison.interval),
                 row.gain_per_mib ? fmt::format("{:+.2g}", *row.gain_per_mib) : "");
  }
  return text + '\n';
}

std::string verdict(const Findings& findings) {
  const std::vector<Row> pair =
      rows_of(findings, findings.results.confirmation, verdict_confidence);
  std::string showing;
  if (pair.size() == 2 && pair[1].comparison.interval) {
    showing = fmt::format("{} gave {} in {} fresh pairs of runs\n({:.0f}% interval: {}).",
                          title_of(*pair[1].configuration), change(pair[1].comparison.ratio),
                          std::min(pair[0].merits->size(), pair[1].merits->size()),
                          verdict_confidence * 100, span_of(pair[1].comparison.interval));
  }
  switch (findings.results.verdict) {
    case Verdict::gain:
      return "Verdict: gain. " + showing;
    case Verdict::no_gain:
      return "Verdict: no gain. " + (showing.empty() ? "No plan stayed ahead of the plain run."
                                                     : "The leader, " + showing);
    case Verdict::interrupted:
      break;
  }
  return "Interrupted, so there is no verdict." + (showing.empty() ? "" : " So far, " + showing);
}

Json describe(const Findings& findings, const Stage& stage, double level) {
  const auto or_null = [](const std::optional<double>& value) {
    return value ? Json(*value) : Json();
  };
  Json list = Json::array();
  for (const Row& row : rows_of(findings, stage, level)) {
    const auto& [mean, ratio, interval] = row.comparison;
    Json runs = Json::array();
    for (const double merit : *row.merits) runs.push_back(findings.flip(merit));
    list.push_back({{"name", row.configuration->name},
                    {"plan", row.configuration->plan},
                    {"budget_bytes", row.configuration->budget},
                    {"fast_bytes", row.configuration->fast_bytes},
                    {"covered", or_null(row.configuration->covered)},
                    {"runs", std::move(runs)},
                    {"mean", findings.flip(mean)},
                    {"gain", ratio - 1},
                    {"interval", interval ? Json{interval->low - 1, interval->high - 1} : Json()},
                    {"delta_fom_per_mib", or_null(row.gain_per_mib)}});
  }
  return {{"confidence", level}, {"configurations", std::move(list)}};
}

std::vector<std::string> notes_of(const Findings& findings) {
  std::vector<std::string> notes = findings.warnings;
  for (const Configuration& tried : findings.configurations) {
    if (!tried.failure.empty()) notes.push_back(title_of(tried) + " dropped out: " + tried.failure);
  }
  return notes;
}

}  // namespace

std::string as_text(const Findings& findings) {
  const std::vector<Row> rows = rows_of(findings, findings.results.search, confidence);
  std::string text = rows.empty() ? "No round was finished.\n" : table(findings, rows);
  for (const std::string& note : notes_of(findings)) text += "Note: " + printable(note) + '\n';
  text += verdict(findings) + "\n\nAll plans, output and results are in " +
          printable(findings.folder.string()) + ".\n";
  if (findings.kept_plan.empty()) return text;
  const std::string plan = printable(as_shell_argument(findings.kept_plan));
  return text + fmt::format("Kept {0}. To run with it:\n  tierwise run --plan {0} -- {1}\n", plan,
                            command_to_paste(findings.command));
}

std::string as_json(const Findings& findings) {
  constexpr std::array verdicts{"gain", "no gain", "interrupted"};
  const Results& results = findings.results;
  const Json json{{"command", findings.command},
                  {"verdict", verdicts.at(static_cast<std::size_t>(results.verdict))},
                  {"plan", findings.kept_plan.empty() ? Json() : Json(findings.kept_plan)},
                  {"figure", findings.figure.empty() ? "seconds" : findings.figure},
                  {"lower_is_better", findings.lower_is_better},
                  {"search", describe(findings, results.search, confidence)},
                  {"confirmation", describe(findings, results.confirmation, verdict_confidence)},
                  {"notes", notes_of(findings)},
                  {"folder", findings.folder}};
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace tierwise::cli::tune
