// The ways to print advice.
#pragma once

#include <string>

#include "advisor/report/advice.h"
#include "base/printable.h"

namespace tierwise::advisor {

inline constexpr std::size_t text_rows = 15;

struct Setting {
  std::string budget_origin;
  std::string plan;        // where it was written; empty if it was not
  std::string place_with;  // the variables that make a command follow it
};

// For people: the answer, a table, what it rests on, the notes, and the next command.
std::string as_text(const Advice& advice, const Setting& setting);

std::string as_json(const Advice& advice);
std::string as_csv(const Advice& advice);

// The text of the plan's file.
std::string as_plan(const Advice& advice);

}  // namespace tierwise::advisor
