#include "sampling/source.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <string>

#include "base/error.h"
#include "base/variable.h"
#include "sampling/amd.h"
#include "sampling/idle_source.h"
#include "sampling/intel.h"
#include "sampling/named_event.h"
#include "sampling/probe.h"
#include "sampling/signal_source.h"
#include "sampling/timer.h"

namespace tierwise::sampling {
namespace {

std::unique_ptr<Source> open_none(std::string note = {}) {
  return std::make_unique<IdleSource>(trace::Source{.name = "none", .note = std::move(note)},
                                      second, false);
}

// In lower case, without spaces, and safe to show.
std::string tidy(std::string_view text) {
  std::string tidied;
  for (const unsigned char letter : text) {
    if (letter == ' ' || letter == '\r') continue;
    tidied += static_cast<char>(std::iscntrl(letter) != 0 ? '?' : std::tolower(letter));
  }
  return tidied;
}

std::uint64_t parse_period(const std::string& text) {
  if (text.empty()) return 0;
  std::uint32_t period = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, period).ptr == end && period > 0) return period;
  throw Error("'" + text + "' is no period",
              "set TIERWISE_PERIOD to a number of events from 1 to 4294967295");
}

// What the user asked of the sources that count events.
struct Wishes {
  std::string event = tidy(variable("TIERWISE_EVENT"));
  std::uint64_t period = parse_period(tidy(variable("TIERWISE_PERIOD")));
};

void require_perf() {
  if (const auto cause = why_perf_is_forbidden())
    throw Error(*cause,
                "set kernel.perf_event_paranoid to 2 or less, and in a container allow the call "
                "(--cap-add PERFMON)");
}

std::unique_ptr<Source> open_timer(std::string note) {
  require_perf();
  Recipe recipe = timer_recipe();
  recipe.description.note = std::move(note);
  return make_perf_source(std::move(recipe));
}

std::unique_ptr<Source> open_events(Recipe recipe, const Wishes& wishes, bool may_drop) {
  require_perf();
  for (Event& event : recipe.events) event.rate.fixed = wishes.period;
  // Where any event opens, so does the timer.
  return make_probed_source(std::move(recipe), may_drop ? open_timer({}) : nullptr);
}

Recipe hardware_recipe(std::string_view source, const Machine& machine, const std::string& event) {
  if (const auto goal = goal_named(event)) {
    return source == "pebs" ? pebs_recipe(machine, *goal, encode_with_libpfm)
                            : ibs_recipe(machine, *goal);
  }
  Recipe recipe = named_recipe(machine, event, encode_with_libpfm);
  if (recipe.description.name == source) return recipe;
  throw Error("'" + event + "' is no event of " + std::string(source),
              "set TIERWISE_SOURCE to auto");
}

// `note` says why the rungs above were passed over.
std::unique_ptr<Source> open_rung(std::string_view name, const std::string& note, bool may_drop) {
  if (name == "timer") return open_timer(note);
  if (name == "signal") return open_signal_source(note);
  const Wishes wishes;
  return open_events(hardware_recipe(name, describe_machine(), wishes.event), wishes, may_drop);
}

std::unique_ptr<Source> open_best() {
  const Wishes wishes;
  if (!goal_named(wishes.event)) {
    return open_events(named_recipe(describe_machine(), wishes.event, encode_with_libpfm), wishes,
                       true);
  }
  std::string note;
  const bool asks_for_hardware = !wishes.event.empty() || wishes.period != 0;
  if (asks_for_hardware)
    note = "TIERWISE_EVENT and TIERWISE_PERIOD had no effect without pebs or ibs";
  for (const std::string_view name : ladder) {
    if (name == "ibs" && !asks_for_hardware && !ibs_picks_misses(describe_machine())) continue;
    try {
      return open_rung(name, note, true);
    } catch (const Absent&) {
      continue;
    } catch (const Error& error) {
      if (!note.ends_with(error.what())) note = with_note(note, error.what());
    }
  }
  return open_none(note);
}

}  // namespace

std::unique_ptr<Source> open_source(std::string_view name) {
  const std::string tidied = tidy(name);
  if (tidied == "auto" || tidied.empty()) return open_best();
  if (tidied == "none") return open_none();
  if (std::ranges::count(ladder, tidied) != 0) return open_rung(tidied, {}, false);
  throw Error("there is no sample source '" + tidied + "'",
              "set TIERWISE_SOURCE to auto, pebs, ibs, timer, signal or none");
}

std::string with_note(const std::string& note, const std::string& more) {
  return note + (note.empty() || more.empty() ? "" : "; ") + more;
}

}  // namespace tierwise::sampling
