#include "advisor/refresh/sources.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "advisor/peers/lines.h"
#include "advisor/report/formats.h"
#include "base/error.h"

namespace tierwise::advisor {
namespace {

using plan::format_frames;

Error damaged() {
  return {"this row of the table of sources is damaged", "restore it, or make a new plan"};
}

std::uint32_t number_in(std::string_view text, int base = 10) {
  std::uint32_t number = 0;
  const auto [rest, failure] = std::from_chars(text.begin(), text.end(), number, base);
  if (failure != std::errc{} || rest != text.end()) throw damaged();
  return number;
}

std::string_view take_field(std::string_view& row) {
  const std::string_view field = row.substr(0, row.find('|'));
  row.remove_prefix(std::min(field.size() + 1, row.size()));
  return trimmed(field);
}

// A name may hold '|', so it comes last.
Function take_function(std::string_view row) {
  const std::string_view file = take_field(row);
  return {std::string(file), std::string(trimmed(row))};
}

class Writer {
 public:
  Writer(const Profile& profile, Namer& namer, std::vector<ModuleId> modules)
      : profile_(profile),
        modules_(std::move(modules)),
        outline_(profile, namer, {modules_.begin(), modules_.end()}) {}

  void add(const plan::Site& site) {
    std::vector<Frame> frames = site.frames;
    for (Frame& frame : frames) frame.module = modules_[raw(frame.module)];
    if (site.kind == ObjectKind::static_data) return add_static(site, frames[0]);
    if (is_main_stack({site.kind, frames})) return;
    for (std::size_t at = 0; at < frames.size(); ++at) add_frame(site.frames[at], frames[at]);

    const auto found = outline_.stacks().find({site.kind, outline_.steps(frames)});
    if (found == outline_.stacks().end() || found->second.size() == 1) return;
    const Outline::Twins& twins = found->second;
    const auto own =
        std::ranges::find(twins, frames, [](const auto& twin) { return twin[0]->stack.frames; });
    if (own == twins.end()) return;
    row("twin | {} | {} | {}", format_frames(site.frames), own - twins.begin() + 1, twins.size());
  }

  std::string finish() {
    for (const Function& function : functions_) {
      std::string lines;
      for (const Call& call : outline_.calls(function).lines) {
        lines += fmt::format("{}={:x}", call.line, call.text);
        lines += call.alike > 1 ? fmt::format("={}={} ", call.position, call.alike) : " ";
      }
      row("calls | {}| {} | {}", lines, function.file, function.name);
    }
    if (text_.empty()) return {};
    return "\n# The sources of the frames, for `advisor --refresh`. Add new sites above this.\n" +
           text_;
  }

 private:
  template <class... Fields>
  void row(fmt::format_string<Fields...> format, Fields&&... fields) {
    text_.append(plan::source_row).append(fmt::format(format, std::forward<Fields>(fields)...));
    text_ += '\n';
  }

  void add_static(const plan::Site& site, const Frame& traced) {
    const symbols::StaticTable* const table =
        statics_.statics(statics_.add(profile_.modules[raw(traced.module)]));
    const symbols::Static* const variable =
        table != nullptr ? table->find(traced.address) : nullptr;
    if (variable == nullptr || variable->is_section) return;
    row("static | {} | {}", format_frames(site.frames), printable(variable->name()));
  }

  void add_frame(const Frame& planned, const Frame& traced) {
    if (!written_.insert(planned).second) return;
    const std::string key = format_frames({planned});
    const Steps& steps = outline_.steps(traced);
    if (steps.empty()) row("frame | {}", key);
    for (const auto& [function, line] : steps) {
      row("frame | {} | {} | {} | {}", key, line, function.file, function.name);
      if (line != 0) functions_.insert(function);
    }
  }

  const Profile& profile_;
  std::vector<ModuleId> modules_;  // the profile's id for each of the plan's
  Outline outline_;
  Catalog statics_;
  std::set<Frame> written_;
  std::set<Function> functions_;
  std::string text_;
};

}  // namespace

std::vector<ModuleId> traced_modules(const plan::Plan& plan, const Profile& profile) {
  std::vector<ModuleId> modules;
  for (const plan::Module& module : plan.modules) {
    const auto found = std::ranges::find(profile.modules, module.build_id, &Module::build_id);
    modules.push_back(static_cast<ModuleId>(found - profile.modules.begin()));
  }
  return modules;
}

std::string format_sources(const plan::Plan& plan, const Profile& profile, Namer& namer) {
  Writer writer(profile, namer, traced_modules(plan, profile));
  for (const plan::Site& site : plan.sites) writer.add(site);
  return writer.finish();
}

Sources::Sources(std::string_view plan_text, const std::string& file_name) {
  for_each_line(plan_text, file_name, [this](std::string_view line) {
    if (line.starts_with(plan::source_row)) read(line.substr(plan::source_row.size()));
  });
}

void Sources::read(std::string_view row) {
  const std::string_view kind = take_field(row);
  const std::string key(take_field(row));
  if (kind == "frame") {
    Steps& steps = steps_[key];
    if (row.empty()) return;
    const std::uint32_t line = number_in(take_field(row));
    steps.push_back({take_function(row), line});
  } else if (kind == "calls") {
    std::vector<Call>& calls = calls_[take_function(row)];
    if (!calls.empty()) throw damaged();
    for (const std::string_view call : split(key, ' ')) {
      const std::vector<std::string_view> parts = split(call, '=');
      if (parts.size() != 2 && parts.size() != 4) throw damaged();
      Call& added = calls.emplace_back(Call{number_in(parts[0]), number_in(parts[1], 16)});
      if (parts.size() == 2) continue;
      added.position = number_in(parts[2]);
      added.alike = number_in(parts[3]);
    }
    std::ranges::sort(calls, {}, &Call::line);
  } else if (kind == "twin") {
    const Twin twin = twins_[key] = {number_in(take_field(row)), number_in(take_field(row))};
    if (twin.position == 0 || twin.position > twin.count) throw damaged();
  } else if (kind == "static") {
    symbols_[key] = trimmed(row);
  } else {
    throw damaged();
  }
}

std::optional<Steps> Sources::steps(const std::vector<Frame>& frames) const {
  Steps all;
  for (const Frame& frame : frames) {
    const auto found = steps_.find(format_frames({frame}));
    if (found == steps_.end()) return std::nullopt;
    std::ranges::copy(found->second, std::back_inserter(all));
  }
  return all;
}

Sources::Twin Sources::twin(const std::vector<Frame>& frames) const {
  const auto found = twins_.find(format_frames(frames));
  return found != twins_.end() ? found->second : Twin{};
}

std::string Sources::symbol(const Frame& frame) const {
  const auto found = symbols_.find(format_frames({frame}));
  return found != symbols_.end() ? found->second : "";
}

std::span<const Call> Sources::calls(const Function& function) const {
  const auto found = calls_.find(function);
  return found != calls_.end() ? std::span(found->second) : std::span<const Call>();
}

}  // namespace tierwise::advisor
