#pragma once

#include <string>

#include "base/printable.h"

namespace tierwise {

// Users' text as one cell.
inline std::string csv_cell(std::string_view text) {
  const std::string shown = printable(text);
  const std::size_t first = shown.find_first_not_of(' ');
  // A spreadsheet would run such a cell as a formula.
  const bool is_formula = first != std::string::npos &&
                          std::string_view("=+-@").find(shown[first]) != std::string::npos;
  std::string quoted = is_formula ? "\"'" : "\"";
  for (const char letter : shown) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace tierwise
