#include <nlohmann/json.hpp>

#include "base/config.h"
#include "kernel-bench/report.h"

namespace tierwise::bench {
namespace {

using Json = nlohmann::ordered_json;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

Json describe(const Host& host) {
  return {{"cpu", host.cpu},
          {"cpus", host.cpus},
          {"last_cache_bytes", host.last_cache_bytes},
          {"memory_bytes", host.memory_bytes},
          {"free_bytes", host.free_bytes},
          {"kernel", host.kernel},
          {"ticks_per_second", host.ticks_per_second},
          {"huge_pages", host.huge_pages},
          {"perf_event_paranoid", host.perf_event_paranoid}};
}

Json describe(const SourceEntry& source) {
  return {{"name", source.name}, {"truth", source.truth}, {"absence", or_null(source.absence)}};
}

Json describe(const Measurement& row) {
  return {{"subject", row.subject},
          {"setting", row.setting},
          {"metric", row.metric},
          {"unit", row.unit},
          {"values", row.values},
          {"mean", mean(row.values)},
          {"deviation", or_null(deviation(row.values))},
          {"expected", or_null(row.target.expected)},
          {"lowest", or_null(row.target.lowest)},
          {"highest", or_null(row.target.highest)},
          {"verdict", or_null(name_of(row.verdict()))}};
}

Json describe(const Omission& omission) {
  return {
      {"subject", omission.subject}, {"setting", omission.setting}, {"reason", omission.reason}};
}

Json describe(const plan::Tier& tier) {
  return {{"name", tier.name},
          {"nodes", tier.nodes},
          {"capacity", tier.capacity},
          {"backend", plan::backend_name(tier.backend)},
          {"latency", or_null(tier.latency)},
          {"bandwidth", or_null(tier.bandwidth)},
          {"load_cost", or_null(tier.load_cost)},
          {"store_cost", or_null(tier.store_cost)}};
}

Json describe(const Study& study);

template <class Item>
Json list(const std::vector<Item>& items) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(describe(item));
  return array;
}

Json describe(const Study& study) {
  return {{"name", study.name},
          {"question", study.question},
          {"measurements", list(study.measurements)},
          {"omissions", list(study.omissions)},
          {"notes", study.notes}};
}

}  // namespace

std::string as_json(const Results& results) {
  const Json whole{{"version", TIERWISE_VERSION},
                   {"machine", describe(results.host)},
                   {"sources", list(results.sources)},
                   {"studies", list(results.studies)},
                   {"tiers", list(results.tiers)},
                   {"passed", results.count(Verdict::pass)},
                   {"unclear", results.count(Verdict::unclear)},
                   {"failed", results.count(Verdict::fail)},
                   {"seconds", results.seconds}};
  return whole.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace tierwise::bench
