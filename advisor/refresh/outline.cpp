#include "advisor/refresh/outline.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "advisor/peers/lines.h"
#include "advisor/report/formats.h"
#include "plan/toml_file.h"

namespace tierwise::advisor {
namespace {

Function function_of(const SourceFrame& source) {
  std::string file = printable(trimmed(base_name(source.file)));
  std::ranges::replace(file, '|', '?');
  const std::size_t scope = source.function.rfind("::");
  const std::string name = source.function.substr(scope == std::string::npos ? 0 : scope + 2);
  return {file, name == "lambda" ? "operator()" : printable(name)};
}

// Empty unless the file is as the compiler saw it.
std::vector<Digest> digest_lines(const std::filesystem::path& source,
                                 const std::filesystem::path& built) {
  std::error_code failure;
  if (!is_regular_file(source, failure) ||
      last_write_time(source, failure) > last_write_time(built, failure)) {
    return {};
  }
  std::string text;
  try {
    text = plan::read_file(source, "");
  } catch (const Error&) {
    return {};
  }
  std::vector<Digest> lines;
  for (std::string_view rest = text; !rest.empty();) lines.push_back(digest(plan::take_line(rest)));
  return lines;
}

}  // namespace

Outline::Outline(const Profile& profile, Namer& namer, std::set<ModuleId> modules)
    : profile_(profile), namer_(namer), modules_(std::move(modules)) {
  std::vector<const Object*> objects;
  for (const Object& object : profile.objects) {
    const Stack& stack = object.stack;
    if (stack.kind < ObjectKind::static_data && !is_main_stack(stack)) objects.push_back(&object);
  }
  std::ranges::sort(objects, {}, &Object::seen);
  for (const Object* object : objects) {
    Twins& twins = stacks_[{object->stack.kind, steps(object->stack.frames)}];
    const auto same = std::ranges::find(twins, object->stack.frames,
                                        [](const auto& twin) { return twin[0]->stack.frames; });
    (same != twins.end() ? *same : twins.emplace_back()).push_back(object);
  }
}

const Steps& Outline::steps(const Frame& frame) {
  const auto [entry, is_new] = steps_.try_emplace(frame);
  Steps& found = entry->second;
  if (!is_new) return found;

  // Code without a name is found again only in the same build.
  const auto nameless = [&] {
    const std::string& build = profile_.modules[raw(frame.module)].build_id;
    return Step{
        {.name = fmt::format("{}+{:#x}", printable(build.substr(0, 8)), raw(frame.address))}};
  };
  if (!modules_.contains(frame.module)) return found = {nameless()};
  for (const SourceFrame& source : namer_.expand(frame)) {
    if (in_system_header(&source)) continue;
    if (source.line == 0) {
      found.push_back(source.function.empty() ? nameless() : Step{function_of(source)});
      continue;
    }
    found.push_back({function_of(source), source.line});
    places_[found.back().function].try_emplace(source.line, Place{source.file, frame.module});
  }
  return found;
}

Steps Outline::steps(const std::vector<Frame>& frames) {
  Steps all;
  for (const Frame& frame : frames) std::ranges::copy(steps(frame), std::back_inserter(all));
  return all;
}

Calls Outline::calls(const Function& function) {
  const auto found = places_.find(function);
  if (found == places_.end()) return {};
  Calls calls;
  for (const auto& [line, place] : found->second) {
    const auto [file, is_new] = files_.try_emplace(place.path);
    if (is_new) file->second = digest_lines(place.path, profile_.modules[raw(place.module)].path);
    calls.lines.push_back(call_at(line, file->second));
    calls.file = file->second;
  }
  if (std::ranges::count(calls.lines, unknown_text, &Call::text) != 0) calls.file = {};
  return calls;
}

}  // namespace tierwise::advisor
