#include "cli/tune/figure.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <regex>
#include <string>

#include "base/error.h"

namespace tierwise::cli::tune {
namespace {

constexpr std::size_t reach = 256;  // std::regex recurses on each character

// Digits inside a word, as in "L2", are no number. Fortran writes its exponents with D.
const std::regex& number_pattern() {
  static const std::regex pattern(
      R"((?:^|[^\w.])(-?(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+\.?\d*|\.\d+)(?:[de][-+]?\d+)?|)"
      R"(-?(?:nan|inf)\b)(,\d+)?)",
      std::regex::icase);
  return pattern;
}

}  // namespace

std::optional<double> read_figure(std::istream& output, std::string_view label) {
  std::string number;
  std::string after_comma;
  for (std::string line; std::getline(output, line);) {
    const std::size_t start = line.find(label);
    if (start == std::string::npos) continue;
    const std::string rest = line.substr(start + label.size(), reach);
    if (std::smatch match; std::regex_search(rest, match, number_pattern())) {
      number = match[1];
      after_comma = match[2];
    }
  }
  if (number.empty()) return std::nullopt;
  const bool is_whole = number.find_first_of(".eEdD") == std::string::npos;
  if (is_whole && !after_comma.empty()) {
    throw Error("the comma in " + number + after_comma + " may be a decimal point or a separator",
                "make the command print its figure with a point, for instance with LC_ALL=C");
  }

  std::string plain = number;
  std::erase(plain, ',');
  std::ranges::replace_if(plain, [](char c) { return c == 'd' || c == 'D'; }, 'e');
  double figure = 0;
  std::from_chars(plain.data(), plain.data() + plain.size(), figure);
  if (!std::isfinite(figure) || figure <= 0) {
    throw Error("the figure is " + number, "choose one that is always above 0");
  }
  return figure;
}

}  // namespace tierwise::cli::tune
