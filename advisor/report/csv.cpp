#include "base/csv.h"

#include <fmt/format.h>

#include "advisor/report/formats.h"

namespace tierwise::advisor {

std::string as_csv(const Advice& advice) {
  std::string text =
      "kind,name,context,allocations,max_size,peak_bytes,samples,share,share_error,cached,tier,"
      "placed_bytes,rest,dependent,stores\n";
  for (const Row* row : advice.rows) {
    const Object& object = *row->object;
    text += fmt::format("{},{},{},{},{},{},{},{:.6f},{:.6f},{:.6f},{},{},{},{:.6f},{:.6f}\n",
                        name_of(object.stack.kind), csv_cell(row->name.label),
                        csv_cell(row->name.context), object.requests.count,
                        object.requests.max_size, object.peak.bytes, object.cost.samples,
                        row->share.value, row->share.error, row->cached(), row->tier,
                        row->placed_bytes(), row->rest, row->dependent(), row->stores());
  }
  return text;
}

}  // namespace tierwise::advisor
