// tierwise tune: profiles a command, and runs it with many plans to see whether one gains.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/clock.h"
#include "base/progress.h"
#include "cli/environment.h"
#include "cli/tune/figure.h"
#include "cli/tune/report.h"
#include "cli/tune/runs.h"
#include "plan/replace.h"
#include "plan/toml_file.h"

namespace tierwise::cli::tune {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_warnings = 10;

// Earlier results stay.
fs::path make_numbered_folder(const fs::path& parent) {
  std::error_code error;
  fs::create_directories(parent, error);
  for (unsigned number = 1; !error; ++number) {
    fs::path folder = parent / std::to_string(number);
    if (fs::create_directory(folder, error)) return folder;
  }
  throw Error(with_errno("cannot make a folder in " + parent.string(), error.value()),
              "choose another --folder");
}

std::string rough_time(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

class Tuner {
 public:
  Tuner(const TuneOptions& options, const Words& command)
      : options_(options),
        findings_{.command = command,
                  .figure = options.figure,
                  .lower_is_better = options.figure.empty() || options.lower_is_better,
                  .configurations = {{.name = "plain"}},
                  .folder = make_numbered_folder(options.folder)} {}

  const Findings& find() {
    try {
      std::ranges::move(options_.plans.empty() ? profile() : users_plans(),
                        std::back_inserter(findings_.configurations));
      hold_contest(
          findings_.configurations.size(), options_.rounds,
          [this](const Turn& turn) { return measure(turn); }, findings_.results);
    } catch (const Interrupted&) {
      findings_.results.verdict = Verdict::interrupted;
    }
    progress_.clear();
    if (findings_.results.verdict == Verdict::gain) keep_winner();
    save();
    return findings_;
  }

 private:
  std::vector<Configuration> profile() {
    check_options(options_, findings_.folder);
    progress_.show("profiling");
    const fs::path traces = fs::absolute(findings_.folder / "trace");
    const Logs logs(findings_.folder / "profile");
    check_run(run_logged(through_tierwise("record", "--output=" + traces.string()), logs), logs);
    if (!options_.figure.empty()) std::ignore = figure_in(logs);  // finds a slip early
    progress_.clear();
    return make_plans(options_, traces, findings_.folder);
  }

  // Only `tierwise run` can tell that a plan is for another program. Its run is not measured.
  std::vector<Configuration> users_plans() {
    std::vector<Configuration> plans = read_plans(options_.plans);
    for (const Configuration& configuration : plans) {
      progress_.show("checking " + configuration.name);
      const Logs logs(findings_.folder / "check");
      run_logged(through_tierwise("run", "--plan=" + configuration.plan.string()), logs);
      collect_warnings(logs.errors);
    }
    return plans;
  }

  [[nodiscard]] Words through_tierwise(const std::string& subcommand,
                                       const std::string& option) const {
    Words words{path_of(Part::tierwise), subcommand, option, "--"};
    words.insert(words.end(), findings_.command.begin(), findings_.command.end());
    return words;
  }

  std::optional<double> measure(const Turn& turn) {
    save();
    Configuration& configuration = findings_.configurations[turn.configuration];
    progress_.show(fmt::format(
        "{} {} of {}: {}{}", turn.confirms ? "confirming, round" : "round", turn.round, turn.rounds,
        configuration.name,
        runs_ == 0
            ? ""
            : "; at most about " +
                  rough_time(seconds_ / runs_ * static_cast<double>(turn.runs_left)) + " left"));
    const Logs logs(findings_.folder / fmt::format("{}-{}", turn.configuration,
                                                   configuration.plan.empty()
                                                       ? "plain"
                                                       : configuration.plan.stem().string()));
    const Nanoseconds start = now();
    const Ending ending = run_logged(findings_.command, logs, configuration.plan);
    const double seconds = static_cast<double>(now() - start) / second;
    seconds_ += seconds;
    ++runs_;
    collect_warnings(logs.errors);
    try {
      check_run(ending, logs);
      return findings_.flip(options_.figure.empty() ? seconds : figure_in(logs));
    } catch (const Error& error) {
      if (configuration.plan.empty()) throw;
      configuration.failure = error.what();
      return std::nullopt;
    }
  }

  static void check_run(Ending ending, const Logs& logs) {
    if (ending.succeeded()) return;
    throw Error("the command " + describe(ending), "see " + logs.errors.string());
  }

  [[nodiscard]] double figure_in(const Logs& logs) const {
    for (const fs::path& log : {logs.output, logs.errors}) {
      std::ifstream output(log);
      if (const std::optional<double> figure = read_figure(output, options_.figure)) return *figure;
    }
    throw Error(
        fmt::format("no line of {} has a number after '{}'", logs.output.string(), options_.figure),
        "give --figure the text that comes before the number");
  }

  // A plan that libplace.so cannot carry out would otherwise pass for one without gain.
  void collect_warnings(const fs::path& log) {
    constexpr std::string_view prefix = "tierwise: ";
    std::vector<std::string>& warnings = findings_.warnings;
    std::ifstream lines(log);
    for (std::string line; warnings.size() < max_warnings && std::getline(lines, line);) {
      if (!line.starts_with(prefix) || line.starts_with("tierwise: placement in ")) continue;
      line.erase(0, prefix.size());
      if (std::ranges::find(warnings, line) == warnings.end()) warnings.push_back(line);
    }
  }

  void keep_winner() {
    const fs::path& winner =
        findings_.configurations[findings_.results.confirmation.configurations[1]].plan;
    const fs::path kept = options_.output;
    save();
    const auto text_of = [](const fs::path& path) {
      return plan::read_file(path, "check the file");
    };
    const std::string text = text_of(winner);
    if (fs::is_regular_file(kept)) {
      plan::replace_plan(findings_.folder / "replaced.plan", text_of(kept));
    }
    plan::replace_plan(kept, text);
    findings_.kept_plan = kept;
  }

  void save() const {
    const fs::path path = findings_.folder / "results.json";
    const fs::path draft = path.string() + ".new";
    if (!(std::ofstream(draft) << as_json(findings_) << std::flush)) {
      throw Error(with_errno("cannot write " + path.string()), "choose another --folder");
    }
    fs::rename(draft, path);
  }

  const TuneOptions& options_;
  Findings findings_;
  Progress progress_{"tierwise"};
  double seconds_ = 0;
  double runs_ = 0;
};

}  // namespace
}  // namespace tierwise::cli::tune

namespace tierwise::cli {

Ending tune_command(TuneOptions options, const Words& command) {
  if (warn_if_preload_is_ignored(command[0])) return {.status = own_failure};
  options.tiers = set_path_variable("TIERWISE_TIERS", options.tiers);
  options.output = set_path_variable("TIERWISE_PLAN", options.output, "tierwise.plan");
  if (access(std::filesystem::absolute(options.output).parent_path().c_str(), W_OK) != 0) {
    throw Error(with_errno("cannot keep a plan in " + options.output),
                "choose another place with -o");
  }
  note_requests_to_end();
  tune::Tuner tuner(options, command);
  const tune::Findings& findings = tuner.find();
  print(options.format == "json" ? as_json(findings) : as_text(findings));
  return {.signal = findings.results.verdict == tune::Verdict::interrupted ? request_to_end() : 0};
}

}  // namespace tierwise::cli
