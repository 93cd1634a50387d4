#include "kernel-bench/options.h"

#include <getopt.h>

#include <charconv>
#include <filesystem>
#include <sstream>

#include "base/config.h"
#include "base/error.h"
#include "base/size.h"
#include "kernel-bench/samplers/studies.h"
#include "kernel-bench/tiers/study.h"

namespace tierwise::bench {
namespace {

constexpr const char* see_help = "see `tierwise bench --help`";

constexpr std::array<option, 9> long_options{{
    {"source", required_argument, nullptr, 's'},
    {"repeats", required_argument, nullptr, 'r'},
    {"threads", required_argument, nullptr, 't'},
    {"memory", required_argument, nullptr, 'm'},
    {"format", required_argument, nullptr, 'f'},
    {"output", required_argument, nullptr, 'o'},
    {"help", no_argument, nullptr, 'h'},
    {"version", no_argument, nullptr, 'v'},
    {},
}};

std::string help(const std::vector<std::string>& source_names) {
  std::string text = R"(Rate this machine's samplers and memory tiers
Usage: tierwise bench [OPTIONS] [STUDY...]

Options:
  -h,--help         Print this help message and exit
  --source NAME,    Rate only these; pebs and ibs stand for all of their events (all)
  --repeats COUNT   Runs of each measurement, from 2 to 100 (3)
  --threads COUNT   Use no more threads than this (one for each CPU)
  --memory SIZE     Use no more than this of a tier (12 times the caches, if half is left free)
  --format NAME     Of the report: text, csv or json (text)
  -o,--output FILE  Write the tiers file here, for `advisor --tiers` (nowhere)

Studies (all):
)";
  const auto add = [&](std::string_view name, std::string_view question) {
    text.append("  ").append(name).append(11 - name.size(), ' ').append(question) += '\n';
  };
  for (const SamplerStudy& study : sampler_studies) add(study.name, study.question);
  add(tiers_study, tiers_question);
  text += "\nSources:\n ";
  for (const std::string& name : source_names) text += " " + name;
  return text + R"(

Examples:
  tierwise bench
  tierwise bench tiers -o tiers.toml
  tierwise bench accuracy bias --source timer,signal --format csv
)";
}

std::string in_lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(letter & 0xff));
  return text;
}

// Separated by commas or spaces.
void add_names(std::string text, const char* kind, std::set<std::string, std::less<>>& names) {
  std::ranges::replace(text, ',', ' ');
  if (text.find_first_not_of(' ') == std::string::npos)
    throw Error(std::string("the name of a ") + kind + " is empty", see_help);
  std::istringstream words(in_lower_case(text));
  for (std::string word; words >> word;) names.insert(word);
}

unsigned parse_count(const std::string& name, std::string_view text, unsigned least,
                     unsigned most) {
  unsigned count = 0;
  if (std::from_chars(text.begin(), text.end(), count).ptr == text.end() && count >= least &&
      count <= most)
    return count;
  throw Error(name + " cannot be '" + std::string(text) + "'",
              "give a number from " + std::to_string(least) + " to " + std::to_string(most));
}

auto parse_format(const std::string& name) {
  if (name == "text") return as_text;
  if (name == "csv") return as_csv;
  if (name == "json") return as_json;
  throw Error("there is no format '" + name + "'", "use text, csv or json");
}

// A slip should not cost the user a run.
void check(const Options& options, const std::vector<std::string>& source_names) {
  for (const std::string& name : options.studies) {
    if (name != tiers_study && std::ranges::count(sampler_studies, name, &SamplerStudy::name) == 0)
      throw Error("there is no study '" + name + "'", see_help);
  }
  for (const std::string& name : options.sources) {
    if (name != "pebs" && name != "ibs" && std::ranges::count(source_names, name) == 0)
      throw Error("there is no source '" + name + "'", see_help);
  }
  if (options.tiers_file.empty()) return;
  if (!options.wants_study(tiers_study))
    throw Error("-o writes what the study of the tiers finds", "add `tiers` to the studies");
  const std::filesystem::path file = std::filesystem::absolute(options.tiers_file);
  std::error_code missing;
  const bool is_device = std::filesystem::is_other(file, missing);
  errno = EISDIR;
  if (std::filesystem::is_directory(file, missing) ||
      access((is_device ? file : file.parent_path() / ".").c_str(), W_OK) != 0)
    throw Error(with_errno("cannot write " + options.tiers_file), "choose another place with -o");
  if (!std::filesystem::is_regular_file(file, missing) || std::filesystem::is_empty(file)) return;
  try {
    plan::read_tiers(file);
  } catch (const Error&) {
    throw Error(options.tiers_file + " exists, and is no valid tiers file",
                "give -o another name, or remove it");
  }
}

}  // namespace

Options parse_options(int argc, char** argv, const std::vector<std::string>& source_names) {
  constexpr unsigned most_repeats = 100;
  constexpr unsigned most_threads = 8192;
  Options options;
  for (int code = 0; (code = getopt_long(argc, argv, ":ho:", long_options.data(), nullptr)) >= 0;) {
    switch (code) {
      case 's':
        add_names(optarg, "source", options.sources);
        break;
      case 'r':
        options.settings.repeats = parse_count("--repeats", optarg, 2, most_repeats);
        break;
      case 't':
        options.settings.most_threads = parse_count("--threads", optarg, 1, most_threads);
        break;
      case 'm':
        options.settings.most_bytes = parse_size(optarg);
        break;
      case 'f':
        options.format = parse_format(in_lower_case(optarg));
        break;
      case 'o':
        options.tiers_file = optarg;
        if (options.tiers_file.empty()) throw Error("the tiers file's name is empty", see_help);
        break;
      case 'h':
        return {.answer = help(source_names)};
      case 'v':
        return {.answer = "kernel-bench " TIERWISE_VERSION "\n"};
      case ':':
        throw Error(std::string(argv[optind - 1]) + " needs a value", see_help);
      default:
        throw Error("there is no option " + (optopt != 0 ? std::string{'-', char(optopt)}
                                                         : std::string(argv[optind - 1])),
                    see_help);
    }
  }
  for (int i = optind; i < argc; ++i) add_names(argv[i], "study", options.studies);
  check(options, source_names);
  return options;
}

}  // namespace tierwise::bench
