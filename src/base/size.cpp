#include "base/size.h"

#include <cctype>
#include <charconv>
#include <cmath>

#include "base/error.h"

namespace tierwise {
namespace {

constexpr std::string_view prefixes = "kmgtp";

std::string lowercase_without_blanks(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isspace(byte) == 0) result += static_cast<char>(std::tolower(byte));
  }
  return result;
}

}  // namespace

std::string with_plain_spaces(std::string_view text) {
  constexpr std::string_view no_break = "\u00a0";
  std::string plain;
  for (std::size_t at = 0; (at = text.find(no_break)) != std::string_view::npos;) {
    plain.append(text.substr(0, at)) += ' ';
    text.remove_prefix(at + no_break.size());
  }
  return plain.append(text);
}

std::uint64_t parse_size(std::string_view text) {
  const auto refuse = [&](const char* reason) {
    return Error("the size '" + std::string(text) + "' " + reason,
                 "write it like 4096, 64M or 1.5 GiB");
  };
  const std::size_t start = std::min(text.find_first_not_of(" \t"), text.size());
  const char* const end = text.data() + text.size();
  double number = 0;
  const auto [rest, failure] =
      std::from_chars(text.data() + start, end, number, std::chars_format::fixed);
  if (failure != std::errc{} || !std::isfinite(number)) throw refuse("is not a number");
  if (number < 0) throw refuse("is negative");

  std::string unit = lowercase_without_blanks(with_plain_spaces({rest, end}));
  if (unit.starts_with(',')) throw refuse("has a comma, which could mark decimals or thousands");
  if (const std::size_t power = prefixes.find(unit[0]); power != std::string_view::npos) {
    number *= static_cast<double>(KiB << (10 * power));
    unit.erase(0, unit[1] == 'i' ? 2 : 1);
  } else if (unit.empty() && number < 0x1p62 &&
             static_cast<double>(static_cast<std::uint64_t>(number)) != number) {
    throw refuse("has a fraction but no unit");
  }
  if (!unit.empty() && unit != "b" && unit != "byte" && unit != "bytes") {
    throw refuse("has an unknown unit");
  }
  if (number >= 0x1p62) throw refuse("is too large");
  return static_cast<std::uint64_t>(number);
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < KiB) return std::to_string(bytes) + " B";
  auto number = static_cast<double>(bytes) / KiB;
  std::size_t power = 0;
  for (; number >= 1023.5 && power + 1 < prefixes.size(); ++power) number /= KiB;
  const int decimals = static_cast<int>(number < 99.95) + static_cast<int>(number < 9.995);
  // In the program that we are loaded into, printf follows its locale, and to_chars loads libm.
  for (int place = 0; place < decimals; ++place) number *= 10;
  std::string digits = std::to_string((static_cast<std::uint64_t>(2 * number) + 1) / 2);
  if (decimals != 0) digits.insert(digits.end() - decimals, '.');
  return digits + ' ' + static_cast<char>(std::toupper(prefixes[power])) + "iB";
}

}  // namespace tierwise
