#include <cmath>
#include <nlohmann/json.hpp>

#include "compiler-pass/report/formats.h"

namespace tierwise::regions {
namespace {

using Json = nlohmann::ordered_json;

// Scaling leaves fractions.
Json whole(double count) { return count < 0x1p63 ? Json(std::llround(count)) : Json(count); }

Json or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json with_work(Json json, const Work& work) {
  for (const auto& [name, field] : work_fields) json[name] = whole(work.*field);
  return json;
}

Json with_totals(Json json, const Totals& totals) {
  json["executions"] = totals.executions;
  json["counted_executions"] = totals.counted_executions;
  json["recursive_executions"] = totals.recursive_executions;
  json["seconds"] = totals.seconds;
  json["corrected_seconds"] = totals.corrected_seconds;
  json["unfinished"] = totals.is_unfinished;
  json = with_work(std::move(json), totals.work);
  json["read_bandwidth"] = or_null(totals.bandwidth(totals.work.bytes_read));
  json["write_bandwidth"] = or_null(totals.bandwidth(totals.work.bytes_written));
  json["dram_bandwidth"] = or_null(totals.bandwidth(totals.dram_bytes));
  json["events"] = Json::object();
  for (const auto& [name, count] : totals.events) json["events"][name] = whole(count);
  return json;
}

Json named(const std::string& name, const Source& source) {
  return {{"name", name}, {"file", source.file}, {"line", source.line}};
}

Json describe(const RegionReport& region, std::size_t top) {
  Json json = with_totals(named(region.name, region.source), region);
  json["sampled"] = region.is_sampled;
  json["imbalance"] = {{"bytes", region.imbalance(&Work::bytes)},
                       {"operations", region.imbalance(&Work::operations)}};
  for (const char* list : {"threads", "functions", "blocks", "unfollowed_calls"}) {
    json[list] = Json::array();
  }
  for (const ThreadReport& thread : region.threads) {
    json["threads"].push_back(with_totals({{"pid", thread.pid}, {"tid", thread.tid}}, thread));
  }
  for (const auto& [function, work] : region.ranked_functions()) {
    if (json["functions"].size() == top) break;
    json["functions"].push_back(with_work(named(function.name, function.source), work));
  }
  for (const auto* block : region.ranked_blocks()) {
    if (json["blocks"].size() == top) break;
    Json entry = named(label_of(block->first), block->first.source);
    entry["last_line"] = block->first.last_line;
    entry["function"] = block->first.function.name;
    entry["runs"] = whole(block->second.runs);
    json["blocks"].push_back(with_work(std::move(entry), block->second.work));
  }
  for (const auto& [call, count] : region.unfollowed_calls) {
    json["unfollowed_calls"].emplace_back(named(call.name, call.source))["calls"] = whole(count);
  }
  return json;
}

}  // namespace

std::string as_json(const Report& report, std::optional<std::size_t> top) {
  Json json{{"program", report.program},         {"processes", report.processes},
            {"running", report.is_running},      {"lost_counts", report.lost_counts},
            {"lost_events", report.lost_events}, {"regions", Json::array()}};
  for (const RegionReport& region : report.regions) {
    json["regions"].push_back(describe(region, top.value_or(usual_top)));
  }
  return json.dump(1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace tierwise::regions
