// tierwise: reads the command line, and hands over to a subcommand.
#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/config.h"
#include "cli/commands.h"
#include "cli/environment.h"
#include "compiler-pass/report/command.h"

namespace tierwise::cli {
namespace {

constexpr int usage_failure = 2;

// Shows the command in the usage line, which CLI11 cannot know of.
class Help : public CLI::Formatter {
 public:
  explicit Help(std::string operands) : operands_(std::move(operands)) {}

  std::string make_usage(const CLI::App* /*app*/, std::string name) const override {
    return "Usage: " + name + " [OPTIONS] " + operands_ + "\n";
  }

 private:
  std::string operands_;
};

CLI::App* add_record(CLI::App& app, RecordOptions& options) {
  CLI::App* const sub = app.add_subcommand("record", "Run a command and trace its memory");
  sub->prefix_command()->formatter(std::make_shared<Help>("-- COMMAND..."));
  sub->add_option("-o,--output", options.folder, "Where traces go (tierwise-trace)")
      ->type_name("FOLDER");
  sub->add_option("--source", options.source,
                  "Of samples: auto, pebs, ibs, timer, signal or none (auto)")
      ->type_name("NAME");
  sub->add_option("--event", options.event,
                  "To sample: misses, latency, stores, or a name (misses)")
      ->type_name("NAME");
  sub->add_option("--period", options.period, "Events for each sample (adapts to the program)")
      ->type_name("COUNT");
  sub->footer(R"(Examples:
  tierwise record -- ./app input.dat
  tierwise record -o /scratch/traces -- mpirun -n 4 ./app)");
  return sub;
}

CLI::App* add_advise(CLI::App& app, AdviseOptions& options) {
  CLI::App* const sub = app.add_subcommand("advise", "Rank a run's objects and write a plan");
  sub->allow_extras()->formatter(std::make_shared<Help>("[TRACE...] [-- COMMAND...]"));
  sub->add_option("--format", options.format, "Of the report (text)")->type_name("NAME");
  sub->footer(R"(Every option of advisor is taken too: see `advisor --help`.
A command is recorded first, and its text report goes to stderr.

Examples:
  tierwise advise --fast 2G
  tierwise advise --fast 25% -o app.plan -- ./app input.dat)");
  return sub;
}

CLI::App* add_run(CLI::App& app, RunOptions& options) {
  CLI::App* const sub = app.add_subcommand("run", "Run a command with its memory placed by a plan");
  sub->prefix_command()->formatter(std::make_shared<Help>("-- COMMAND..."));
  sub->add_option("--plan", options.plan, "The plan (tierwise.plan)")->type_name("FILE");
  sub->add_option("--tiers", options.tiers, "This machine's tiers (discovered)")->type_name("FILE");
  sub->add_option("--stats", options.stats, "Where each process writes its statistics (nowhere)")
      ->type_name("FOLDER");
  sub->add_option("--backend", options.backend, "Serve the fast tier with this, such as memkind")
      ->type_name("NAME");
  sub->add_option("--processes", options.processes,
                  "How many will share this host's budget (as traced, or as the launcher says)")
      ->type_name("COUNT");
  sub->add_flag("-q,--quiet", options.quiet, "Become the command, and print no table at its end");
  sub->add_flag("--no-size-filter", options.no_size_filter,
                "Also match blocks of sizes that the trace never saw");
  sub->footer(R"(Examples:
  tierwise run -- ./app input.dat
  tierwise run --plan app.plan --stats stats -- ./app larger.dat)");
  return sub;
}

CLI::App* add_tune(CLI::App& app, TuneOptions& options) {
  constexpr unsigned max_rounds = 1000;
  CLI::App* const sub =
      app.add_subcommand("tune", "Measure a command under many plans, and keep one that gains");
  sub->prefix_command()->formatter(std::make_shared<Help>("-- COMMAND..."));
  const auto add_list = [&](const std::string& name, Words& words, const std::string& help) {
    return sub->add_option(name, words, help)->allow_extra_args(false);
  };
  CLI::Option* const budgets =
      add_list("--fast", options.budgets, "Budgets to try (25, 50 and 100% of what could be used)")
          ->delimiter(',')
          ->type_name("SIZE|PCT%,");
  CLI::Option* const strategies =
      add_list("--strategy", options.strategies, "Strategies to try (best,misses,density)")
          ->delimiter(',')
          ->type_name("NAME,");
  add_list("--plan", options.plans, "Try this plan instead of profiling; may be repeated")
      ->excludes(budgets, strategies)
      ->type_name("FILE");
  sub->add_option("--tiers", options.tiers, "This machine's tiers (discovered)")->type_name("FILE");
  sub->add_option("--rounds", options.rounds, "Runs of each plan, from 2 (3)")
      ->check(CLI::Range(2U, max_rounds).description(""))
      ->type_name("COUNT");
  CLI::Option* const figure =
      sub->add_option("--figure", options.figure,
                      "Compare the number that the command prints after this text, not its time")
          ->type_name("TEXT");
  sub->add_flag("--lower-is-better", options.lower_is_better, "That figure is a time or a cost")
      ->needs(figure);
  sub->add_option("-o,--output", options.output, "Where a plan that gains is kept (tierwise.plan)")
      ->type_name("PLAN");
  sub->add_option("--folder", options.folder, "For all plans, output and results (tierwise-tune)")
      ->type_name("FOLDER");
  sub->add_option("--format", options.format, "Of the report: text or json (text)")
      ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case).description(""))
      ->type_name("NAME");
  sub->footer(R"(Examples:
  tierwise tune -- ./app input.dat
  tierwise tune --fast 4G,16G --figure 'GFLOP/s:' -- mpirun -n 4 ./app)");
  return sub;
}

CLI::App* add_regions(CLI::App& app, regions::Options& options) {
  CLI::App* const sub =
      app.add_subcommand("regions", "Show the bytes, bandwidth and operations of marked regions");
  sub->add_option("paths", options.paths, "Files of counts, or folders for their latest run")
      ->type_name("(tierwise-regions)");
  CLI::Option* const format =
      sub->add_option("--format", options.format, "text, json, or csv for every block (text)")
          ->transform(CLI::IsMember({"text", "json", "csv"}, CLI::ignore_case).description(""))
          ->type_name("NAME");
  CLI::Option* const top =
      sub->add_option("--top", options.top, "Rank this many functions and blocks of each region")
          ->check(CLI::Range(0, INT_MAX).description(""))
          ->type_name("COUNT");
  sub->add_option("--watch", options.watch,
                  "Poll a running program, and print a time series as CSV")
      ->check(CLI::Range(0.001, 86400.0).description(""))
      ->excludes(format, top)
      ->type_name("SECONDS");
  return sub->footer(R"(Examples:
  clang -O2 $(pkg-config --cflags --libs tierwise-regions) app.c -o app
  ./app && tierwise regions
  TIERWISE_REGIONS_WHOLE=1 ./app && tierwise regions
  ./app & tierwise regions --watch 0.5 > series.csv)");
}

CLI::App* add_tiers(CLI::App& app) {
  return app.add_subcommand("tiers", "Print this machine's memory tiers, as a tiers file")
      ->footer("Example:\n  tierwise tiers > tiers.toml");
}

CLI::App* add_doctor(CLI::App& app, bool& be_traced) {
  CLI::App* const sub =
      app.add_subcommand("doctor", "Try what works here, and explain what does not");
  sub->add_flag("--missing-loop", be_traced)->group("");
  return sub->footer("Example:\n  tierwise doctor");
}

// The command starts after `--`, or at the first word that is no option of ours.
Words command_of(const CLI::App& sub, const Words& words, Words::const_iterator dashes) {
  const Words unparsed = sub.remaining();
  if (!unparsed.empty() && unparsed[0].starts_with('-')) throw CLI::ExtrasError({unparsed[0]});
  if (!unparsed.empty()) return {dashes - std::ssize(unparsed), words.end()};
  if (words.end() - dashes < 2) throw CLI::RequiredError("A command after --");
  return {dashes + 1, words.end()};
}

// It reads its options itself.
[[noreturn]] void bench(Words words) {
  words.front() = path_of(Part::kernel_bench);
  become(words);
}

Ending dispatch(const Words& words) {
  if (!words.empty() && words.front() == "bench") bench(words);
  CLI::App app("Finds the data that a program waits for, and puts it in fast memory.", "tierwise");
  app.set_version_flag("--version", "tierwise " TIERWISE_VERSION);
  app.require_subcommand(0, 1);
  RecordOptions record_options;
  AdviseOptions advise_options;
  RunOptions run_options;
  const CLI::App& record_app = *add_record(app, record_options);
  const CLI::App& advise_app = *add_advise(app, advise_options);
  const CLI::App& run_app = *add_run(app, run_options);
  TuneOptions tune_options;
  const CLI::App& tune_app = *add_tune(app, tune_options);
  regions::Options regions_options;
  const CLI::App& regions_app = *add_regions(app, regions_options);
  const CLI::App& tiers_app = *add_tiers(app);
  bool be_traced = false;
  const CLI::App& doctor_app = *add_doctor(app, be_traced);
  app.add_subcommand("bench", "Rate this machine's samplers and memory tiers");
  app.footer(R"(Example:
  tierwise record -- ./app
  tierwise advise --fast 2G
  tierwise run -- ./app)");

  try {
    // CLI11 never sees the words after `--`, so they reach the command exactly as typed.
    const auto dashes = std::ranges::find(words, "--");
    app.parse(Words(std::make_reverse_iterator(dashes), words.rend()));
    if (record_app) return record(record_options, command_of(record_app, words, dashes));
    if (run_app) return run(run_options, command_of(run_app, words, dashes));
    if (tune_app) return tune_command(tune_options, command_of(tune_app, words, dashes));
    if (advise_app) {
      advise_options.advisor_arguments = advise_app.remaining();
      return advise(advise_options,
                    dashes == words.end() ? Words{} : Words(dashes + 1, words.end()));
    }
    if (regions_app) {
      regions::show_regions(regions_options, print);
      return {};
    }
    if (doctor_app) return be_traced ? run_missing_loop() : doctor();
    if (!tiers_app) throw CLI::RequiredError("A subcommand");
    tiers();
    return {};
  } catch (const CLI::Success& request) {
    return {.status = app.exit(request)};
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    tell(std::string(error.what()) + "; see `tierwise " +
         (chosen.empty() ? "" : chosen[0]->get_name() + " ") + "--help`");
    return {.status = usage_failure};
  }
}

}  // namespace
}  // namespace tierwise::cli

int main(int argc, char** argv) {
  using namespace tierwise::cli;
  try {
    end_as(dispatch(Words(argv + 1, argv + argc)));
  } catch (const CannotRun& error) {
    tell(error.what());
    return error.status();
  } catch (const std::exception& error) {
    tell(error.what());
    return own_failure;
  }
}
