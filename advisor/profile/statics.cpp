#include "advisor/profile/statics.h"

#include "base/parts.h"

namespace tierwise::advisor {
namespace {

constexpr std::uint64_t listed_size = 256 * KiB;

}  // namespace

void Statics::load(const trace::ModuleLoaded& record, ModuleId module) {
  if (record.end <= record.start) return;
  if (std::filesystem::path(record.path)
          .filename()
          .string()
          .starts_with(file_name(Part::libtrace))) {
    tracer_ = {record.start, record.end - record.start};
    return;
  }
  unload(record.id);
  const auto [entry, is_new] =
      by_end_.try_emplace(record.end, Loaded{record.id, module, record.bias, record.start});
  if (!is_new || record.end - record.start < listed_size) return;
  if (catalog_.writable_bytes(module) < listed_size) return;
  const symbols::StaticTable* const table = catalog_.statics(module);
  if (table == nullptr) return;
  for (const symbols::Static& data : table->all()) {
    if (data.writable && data.size >= listed_size) object_for(entry->second, data);
  }
}

void Statics::unload(ModuleId id_in_trace) {
  const auto found = std::ranges::find(by_end_, id_in_trace,
                                       [](const auto& entry) { return entry.second.id_in_trace; });
  if (found == by_end_.end()) return;
  for (const auto& [data, block] : found->second.objects) sites_.end(block);
  by_end_.erase(found);
}

std::optional<Block> Statics::find(std::uint64_t address) {
  const auto next = by_end_.upper_bound(address);
  if (next == by_end_.end() || next->second.start > address) return std::nullopt;
  Loaded& loaded = next->second;
  const symbols::StaticTable* const table = catalog_.statics(loaded.module);
  const symbols::Static* const data =
      table != nullptr ? table->find(ElfAddress{address - loaded.bias}) : nullptr;
  return data != nullptr ? std::optional(object_for(loaded, *data)) : std::nullopt;
}

Block Statics::object_for(Loaded& loaded, const symbols::Static& data) {
  const auto [entry, is_new] = loaded.objects.try_emplace(&data);
  if (is_new) {
    const std::uint32_t site = sites_.index_of({.kind = ObjectKind::static_data,
                                                .frames = {{loaded.module, ElfAddress{data.start}}},
                                                .symbol = data.name(),
                                                .is_section = data.is_section,
                                                .read_only = !data.writable});
    entry->second = {loaded.bias + data.start, data.size, site};
    sites_.request(entry->second);
    sites_.begin(entry->second);
  }
  return entry->second;
}

}  // namespace tierwise::advisor
