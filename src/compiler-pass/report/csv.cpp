#include "base/csv.h"

#include "compiler-pass/report/formats.h"

namespace tierwise::regions {
namespace {

std::string work_header() {
  std::string text;
  for (const auto& [name, field] : work_fields) text += fmt::format(",{}", name);
  return text;
}

std::string work_cells(const Work& work) {
  std::string text;
  for (const auto& [name, field] : work_fields) text += fmt::format(",{:.0f}", work.*field);
  return text;
}

}  // namespace

std::string as_csv(const Report& report) {
  std::string text =
      "region,pid,tid,function,block,file,first_line,last_line,runs" + work_header() + "\n";
  for (const RegionReport& region : report.regions) {
    for (const ThreadReport& thread : region.threads) {
      for (const auto& [name, block] : thread.blocks) {
        text += fmt::format("{},{},{},{},{},{},{},{},{:.0f}{}\n", csv_cell(region.name), thread.pid,
                            thread.tid, csv_cell(name.function.name), label_of(name),
                            csv_cell(name.source.file), name.source.line, name.last_line,
                            block.runs, work_cells(block.work));
      }
    }
  }
  return text;
}

std::string time_series_header() {
  return "time,region,pid,tid,executions,seconds" + work_header() +
         ",read_bandwidth,write_bandwidth,dram_bandwidth\n";
}

std::string as_time_series(const Report& before, const Report& after, double time,
                           double interval) {
  std::map<std::tuple<std::string_view, std::uint64_t, std::uint64_t>, const Totals*> earlier;
  for (const RegionReport& region : before.regions) {
    for (const ThreadReport& thread : region.threads)
      earlier[{region.name, thread.pid, thread.tid}] = &thread;
  }
  const Totals nothing;
  std::string text;
  for (const RegionReport& region : after.regions) {
    for (const ThreadReport& thread : region.threads) {
      const Totals& old =
          *earlier.try_emplace({region.name, thread.pid, thread.tid}, &nothing).first->second;
      Work work = thread.work;
      work.add(old.work, -1);
      const std::string dram =
          thread.dram_bytes
              ? fmt::format("{:.0f}", (*thread.dram_bytes - old.dram_bytes.value_or(0)) / interval)
              : "";
      text += fmt::format(
          "{:.3f},{},{},{},{},{:.6f}{},{:.0f},{:.0f},{}\n", time, csv_cell(region.name), thread.pid,
          thread.tid, thread.executions - old.executions, thread.seconds - old.seconds,
          work_cells(work), work.bytes_read / interval, work.bytes_written / interval, dram);
    }
  }
  return text;
}

}  // namespace tierwise::regions
