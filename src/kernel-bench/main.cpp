// kernel-bench: rates this machine's samplers and memory tiers. `tierwise bench` starts it.
#include <cstdio>
#include <filesystem>

#include "base/error.h"
#include "base/printable.h"
#include "base/progress.h"
#include "base/shell.h"
#include "kernel-bench/host.h"
#include "kernel-bench/options.h"
#include "kernel-bench/samplers/studies.h"
#include "kernel-bench/tiers/study.h"
#include "plan/replace.h"

namespace tierwise::bench {
namespace {

constexpr int something_failed = 1;
constexpr int usage_failure = 2;
constexpr int own_failure = 125;

// A request to end is put off until the run at hand has removed its trace.
volatile std::sig_atomic_t request_to_end = 0;
struct Ended : std::exception {};

void note_requests_to_end() {
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    if (std::signal(signal, [](int number) { request_to_end = number; }) == SIG_IGN)
      std::signal(signal, SIG_IGN);
  }
}

void tell(const std::string& message) {
  std::fprintf(stderr, "kernel-bench: %s\n", printable(message).c_str());
}

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    throw Error(with_errno("cannot write to stdout"), "send it to a file with room");
}

Results run_studies(const Options& options, std::vector<Instrument> instruments) {
  const Nanoseconds start = now();
  Results results{.host = describe_host()};
  const std::size_t total =
      options.studies.empty() ? sampler_studies.size() + 1 : options.studies.size();
  std::size_t current = 0;
  Progress progress("kernel-bench");
  Settings settings = options.settings;
  settings.progress = [&](const std::string& doing) {
    if (request_to_end != 0) throw Ended();
    progress.show("study " + std::to_string(current) + " of " + std::to_string(total) + ": " +
                  doing);
  };

  std::erase_if(instruments, [&](const Instrument& it) { return !options.wants_source(it.name); });
  const Observer observer =
      std::bind_front(observe, std::filesystem::read_symlink("/proc/self/exe").string());
  for (const SamplerStudy& kind : sampler_studies) {
    if (!options.wants_study(kind.name)) continue;
    ++current;
    results.studies.push_back(run_study(kind, instruments, settings, observer));
  }
  if (!results.studies.empty()) {
    for (const Instrument& instrument : instruments)
      results.sources.push_back({instrument.name, instrument.truth, instrument.absence});
  }
  ++current;
  if (options.wants_study(tiers_study)) study_tiers(settings, results);
  if (request_to_end != 0) throw Ended();
  results.seconds = static_cast<double>(now() - start) / second;
  return results;
}

// It may hold a user's own tiers and limits, or the speeds of a quieter run.
void keep_old_file(const std::string& path) {
  namespace fs = std::filesystem;
  if (!fs::is_regular_file(path) || fs::is_empty(path)) return;
  std::string copy = path + ".old";
  for (int number = 2; fs::exists(fs::symlink_status(copy)); ++number)
    copy = path + ".old" + std::to_string(number);
  std::error_code failure;
  if (!fs::copy_file(path, copy, failure)) {
    throw Error(with_errno("cannot keep the old " + path + " as " + copy, failure.value()),
                "choose another place with -o");
  }
  tell("kept the old file as " + copy);
}

void write_tiers(const std::string& path, const Results& results) {
  const std::string& note = results.studies.back().notes.back();
  if (results.tiers.empty()) throw Error(path + " is not written", note);
  const std::string text =
      "# From `tierwise bench`, " + note + ".\n" + plan::format_tiers(results.tiers);
  plan::parse_tiers(text, path);  // a file that advisor would refuse must not replace a good one
  keep_old_file(path);
  plan::replace_tiers_file(path, text);
  tell("wrote " + path + "; next: tierwise advise --tiers " + as_shell_argument(path));
}

int run(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == subject_option) return be_sampled();
  const std::vector<Instrument> instruments = find_instruments(sampling::describe_machine());
  std::vector<std::string> names(instruments.size());
  std::ranges::transform(instruments, names.begin(), &Instrument::name);
  Options options;
  try {
    options = parse_options(argc, argv, names);
  } catch (const Error& error) {
    tell(error.what());
    return usage_failure;
  }
  if (!options.answer.empty()) {
    print(options.answer);
    return 0;
  }

  note_requests_to_end();
  const Results results = run_studies(options, instruments);
  print(options.format(results));
  if (!options.tiers_file.empty())
    write_tiers(options.tiers_file, results);
  else if (!results.tiers.empty())
    tell("to keep the tiers file for advisor: tierwise bench tiers -o tiers.toml");
  const bool is_empty = std::ranges::all_of(
      results.studies, [](const Study& study) { return study.measurements.empty(); });
  if (is_empty) tell("nothing could be measured; the report gives the reasons");
  return is_empty || results.count(Verdict::fail) != 0 ? something_failed : 0;
}

}  // namespace
}  // namespace tierwise::bench

int main(int argc, char** argv) {
  using namespace tierwise::bench;
  try {
    return run(argc, argv);
  } catch (const Ended&) {
    std::signal(request_to_end, SIG_DFL);
    std::raise(request_to_end);
    return 128 + request_to_end;  // PID 1 outlives its own signals
  } catch (const std::exception& error) {
    tell(error.what());
    return own_failure;
  }
}
