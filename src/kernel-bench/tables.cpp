// The results as tables: for people, and as CSV.
#include <fmt/format.h>

#include "base/csv.h"
#include "base/size.h"
#include "kernel-bench/report.h"

namespace tierwise::bench {
namespace {

using Row = std::vector<std::string>;

// `sides` has a '<' or '>' for each column.
std::string table(const std::vector<Row>& rows, std::string_view sides) {
  std::vector<std::size_t> widths(sides.size());
  for (const Row& row : rows)
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - row[i].size(), ' ');
      text += "  " + (sides[i] == '<' ? row[i] + gap : gap + row[i]);
    }
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string figure(std::optional<double> value) {
  return value ? fmt::format("{:.{}f}", *value, std::abs(*value) < 1000 ? 1 : 0) : "";
}

std::string bounds(const Target& target) {
  if (target.lowest && target.highest)
    return figure(target.expected) + " +-" + figure((*target.highest - *target.lowest) / 2);
  if (target.lowest) return ">= " + figure(target.lowest);
  return target.highest ? "<= " + figure(target.highest) : figure(target.expected);
}

std::string describe(const Host& host) {
  return "Machine\n" +
         table(
             {{"CPU", fmt::format("{}; {} usable, with {} of last-level cache", printable(host.cpu),
                                  host.cpus, format_size(host.last_cache_bytes))},
              {"Memory", fmt::format("{}, of which {} are free; transparent huge pages: {}",
                                     format_size(host.memory_bytes), format_size(host.free_bytes),
                                     host.huge_pages)},
              {"Linux",
               fmt::format("{}; {} ticks a second; perf_event_paranoid {}", printable(host.kernel),
                           host.ticks_per_second, host.perf_event_paranoid)}},
             "<<");
}

std::string describe(const std::vector<SourceEntry>& sources) {
  std::vector<Row> rows;
  rows.reserve(sources.size());
  for (const SourceEntry& source : sources) {
    rows.push_back({source.name, source.absence.empty() ? "compared with " + source.truth
                                                        : "not run: " + printable(source.absence)});
  }
  return rows.empty() ? "" : "\nSources\n" + table(rows, "<<");
}

std::string describe(const Study& study) {
  std::string text = "\n" + study.name + ": " + study.question + "\n";
  std::vector<Row> rows{{"", "", "", "mean", "dev.", "", "target", ""}};
  const Measurement* above = nullptr;
  for (const Measurement& row : study.measurements) {
    const bool same_subject = above != nullptr && above->subject == row.subject;
    const bool same_setting = same_subject && above->setting == row.setting;
    const Verdict verdict = row.verdict();
    rows.push_back({same_subject ? "" : row.subject, same_setting ? "" : row.setting, row.metric,
                    figure(mean(row.values)), figure(deviation(row.values)), row.unit,
                    bounds(row.target),
                    std::string(verdict == Verdict::fail ? "FAIL" : name_of(verdict))});
    above = &row;
  }
  if (above != nullptr) text += table(rows, "<<<>><><");
  for (const auto& [subject, setting, reason] : study.omissions) {
    text += fmt::format("  not run: {}{}: {}\n", subject,
                        setting.empty() ? "" : " (" + setting + ")", printable(reason));
  }
  for (const std::string& note : study.notes) text += "  " + note + "\n";
  return text;
}

std::string number(std::optional<double> value) {
  return value ? fmt::format("{:.9g}", *value) : "";
}

}  // namespace

std::string as_text(const Results& results) {
  std::string text = describe(results.host) + describe(results.sources);
  for (const Study& study : results.studies) text += describe(study);
  if (!results.tiers.empty()) text += "\n" + plan::format_tiers(results.tiers);
  return text + fmt::format("\n{} passed, {} unclear, {} failed, in {:.0f} s\n",
                            results.count(Verdict::pass), results.count(Verdict::unclear),
                            results.count(Verdict::fail), results.seconds);
}

std::string as_csv(const Results& results) {
  std::string text =
      "study,subject,setting,metric,unit,runs,mean,deviation,expected,lowest,highest,verdict,"
      "reason\n";
  const auto omit = [&](std::string_view study, const Omission& omission) {
    text += fmt::format("{},{},{},,,0,,,,,,not run,{}\n", study, csv_cell(omission.subject),
                        csv_cell(omission.setting), csv_cell(omission.reason));
  };
  for (const SourceEntry& source : results.sources)
    if (!source.absence.empty()) omit("", {source.name, "", source.absence});
  for (const Study& study : results.studies) {
    for (const Measurement& row : study.measurements) {
      text += fmt::format(
          "{},{},{},{},{},{},{},{},{},{},{},{},\n", study.name, csv_cell(row.subject),
          csv_cell(row.setting), csv_cell(row.metric), row.unit, row.values.size(),
          number(mean(row.values)), number(deviation(row.values)), number(row.target.expected),
          number(row.target.lowest), number(row.target.highest), name_of(row.verdict()));
    }
    for (const Omission& omission : study.omissions) omit(study.name, omission);
    for (const std::string& note : study.notes)
      text += fmt::format("{},,,,,0,,,,,,note,{}\n", study.name, csv_cell(note));
  }
  return text;
}

}  // namespace tierwise::bench
