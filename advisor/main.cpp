// advisor: reads the command line, and prints what advise() returns.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "advisor/advise.h"
#include "advisor/report/formats.h"
#include "base/config.h"
#include "base/error.h"

namespace tierwise::advisor {
namespace {

constexpr int failure = 1;
constexpr int usage_failure = 2;

void tell(std::string_view line) { std::fprintf(stderr, "advisor: %s\n", printable(line).c_str()); }

template <class Value>
void add_choice(CLI::App& app, const std::string& name, Value& value,
                const std::vector<std::pair<std::string, Value>>& choices,
                const std::string& help) {
  const auto choose = [&value, choices](const std::string& word) {
    value = std::ranges::find(choices, word, &std::pair<std::string, Value>::first)->second;
  };
  app.add_option_function<std::string>(name, choose, help)
      ->transform(CLI::IsMember(choices, CLI::ignore_case).description(""))
      ->type_name("NAME");
}

void describe(CLI::App& app, Options& options) {
  app.option_defaults()->take_last();
  app.set_version_flag("--version", "advisor " TIERWISE_VERSION);
  app.add_option("TRACE", options.traces,
                 "Trace files, or a folder for its newest run\n"
                 "(default: $TIERWISE_TRACE, else tierwise-trace)")
      ->take_all()
      ->type_name("");
  CLI::Option* const samples =
      app.add_option("--samples", options.samples.path,
                     "Use these samples, as `perf script` prints them (- for stdin)")
          ->type_name("FILE");
  app.add_option("--clock-offset", options.samples.clock_offset,
                 "What to add to their times, if perf ran without `-k mono`")
      ->type_name("SECONDS")
      ->needs(samples);
  app.add_option("--fast", options.fast,
                 "Fast memory for all of the job's processes on one host\n"
                 "(default: the fast tier's size, else 25% of peak memory)")
      ->type_name("SIZE|PCT%");
  app.add_option("--tiers", options.tiers,
                 "The machine's tiers (default: $TIERWISE_TIERS, else discovered)")
      ->type_name("FILE");
  add_choice(
      app, "--strategy", options.strategy,
      {{"best", Strategy::best}, {"misses", Strategy::misses}, {"density", Strategy::density}},
      "best: by lifetimes, hot ranges and the tiers' speeds (default)\n"
      "misses: whole objects, the costliest first\n"
      "density: whole objects, the most cost per byte first");
  app.add_option_function<std::string>(
         "--threshold", [&](const std::string& text) { options.threshold = parse_percent(text); },
         "Place no object with less of the memory cost (default: 0)")
      ->type_name("PCT");
  app.add_option("-o", options.plan,
                 "Where to write the plan (default: $TIERWISE_PLAN, else tierwise.plan)")
      ->type_name("PLAN");
  add_choice(app, "--format", options.format,
             {{"text", Format::text},
              {"json", Format::json},
              {"csv", Format::csv},
              {"flexmalloc", Format::flexmalloc}},
             "Of the report on stdout: text (default), json or csv,\n"
             "or flexmalloc for the plan as a locations file");
  CLI::Option* const refresh =
      app.add_option("--refresh", options.refresh,
                     "Find this plan's sites again, in a short trace of a new build,\n"
                     "and replace it unless -o is given")
          ->type_name("PLAN")
          ->excludes("--fast", "--strategy", "--threshold");
  app.add_option("--locations", options.locations,
                 "Make the plan from FlexMalloc's locations, and a short trace")
      ->type_name("FILE")
      ->excludes(refresh, "--strategy", "--threshold");
  app.footer(R"(Examples:
  LD_PRELOAD=libtrace.so ./app       trace a run
  advisor --fast 2G                  rank its objects, and plan for 2 GiB
  LD_PRELOAD=libplace.so ./app       run it with the plan

  advisor --fast 10% -o small.plan   plan for a tenth of its peak memory
  advisor --format json -o /dev/null traces/ > objects.json)");
}

int run(int argc, char** argv) {
  CLI::App app(
      "Ranks a traced program's objects by memory cost, and plans which go in fast memory.",
      "advisor");
  Options options;
  describe(app, options);
  // For `tierwise advise`, before it records the traces.
  const CLI::Option* const check = app.add_flag("--check-options")->group("");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    tell(std::string(error.what()) + "; see `advisor --help`");
    return usage_failure;
  }

  if (*check) {
    if (!options.traces.empty()) {
      throw Error(options.traces[0].string() + " would be mixed with the command's run",
                  "give traces or a command, not both");
    }
    check_options(options);
    return 0;
  }
  const Output output = advise(std::move(options));
  if (std::fputs(output.report.c_str(), stdout) == EOF || std::fflush(stdout) != 0) {
    throw Error(with_errno("cannot write the report"), "send it somewhere else");
  }
  for (const std::string& note : output.notes) tell(note);
  return 0;
}

}  // namespace
}  // namespace tierwise::advisor

int main(int argc, char** argv) {
  using namespace tierwise::advisor;
  try {
    return run(argc, argv);
  } catch (const std::bad_alloc&) {
    tell("out of memory; raise ulimit -v, or give fewer traces or a shorter run");
    return failure;
  } catch (const std::exception& error) {
    tell(error.what());
    return failure;
  }
}
