#include "compiler-pass/report/report.h"

#include <sys/mman.h>

#include <catch2/catch.hpp>
#include <cstring>
#include <fstream>
#include <random>

#include "base/clock.h"
#include "base/error.h"
#include "base/size.h"
#include "base/unique_fd.h"

using namespace tierwise;
using namespace tierwise::regions;

namespace {

// Writes a file as the runtime would, with one region whose function is a loop of one 8-byte load.
class Writer {
 public:
  Writer() {
    region_ = add(Kind::region, RegionRecord{.line = 3}, std::string("solve\0app.c\0", 12));
    Shape shape{.function = "f", .nodes = 2, .counters = 1, .texts = {"app.c"}};
    shape.edges = {{.from = outside, .to = 1, .counter = 1, .scale = 4, .added = 1},
                   {.from = 1, .to = outside}};
    shape.blocks = {{.node = 1, .integer = 9, .accesses = {{.count = 1, .bytes = 8}}}};
    std::string encoded;
    encode(shape, encoded);
    function_ = add(Kind::function, FunctionRecord{.shape_size = encoded.size()}, encoded);
  }

  void add_thread(Tally tally, std::uint64_t iterations) {
    const std::uint64_t thread = add(Kind::thread, ThreadRecord{.tid = bytes_.size()}, "");
    const std::uint64_t node =
        add(Kind::node, NodeRecord{.thread = thread, .region = region_, .tally = tally}, "");
    const std::uint64_t counter = 4 * iterations;
    add(Kind::counters, CountersRecord{.node = node, .function = function_},
        std::string(reinterpret_cast<const char*>(&counter), sizeof counter));
  }

  std::string bytes() {
    const FileHeader header{
        .magic = file_magic, .version = file_version, .used = bytes_.size(), .ended = 1};
    std::memcpy(bytes_.data(), &header, sizeof header);
    return bytes_;
  }

 private:
  template <class Fixed>
  std::uint64_t add(Kind kind, Fixed fixed, const std::string& tail) {
    const std::uint64_t offset = bytes_.size();
    const std::uint64_t size = round_up(sizeof fixed + tail.size(), record_alignment);
    fixed.record = {kind, static_cast<std::uint32_t>(size)};
    bytes_ += std::string(reinterpret_cast<const char*>(&fixed), sizeof fixed) + tail;
    bytes_.resize(offset + size);
    return offset;
  }

  std::string bytes_ = std::string(sizeof(FileHeader), '\0');
  std::uint64_t region_ = 0;
  std::uint64_t function_ = 0;
};

Report report_of(const std::string& bytes) {
  const UniqueFd file(memfd_create("regions", 0));
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  std::ofstream(path) << bytes;
  return make_report(std::array{read_recording(path)});
}

Tally once(Nanoseconds first, Nanoseconds time) {
  return {.modes = {{{}, {.executions = 1, .time = time}}}, .first = first, .last = first + time};
}

}  // namespace

TEST_CASE(
    "a region that ran once loses a third of the time that our instructions' share would take") {
  Writer writer;
  writer.add_thread(once(1, 31 * second), 1000);
  const RegionReport region = report_of(writer.bytes()).regions.at(0);
  CHECK(region.seconds == 31);
  CHECK(region.corrected_seconds == Approx(30));
  CHECK(region.bandwidth(region.work.bytes_read).value() == Approx(8000.0 / 30));
}

TEST_CASE("uncounted executions give the time of the counted ones") {
  Writer writer;
  writer.add_thread(
      {.modes = {{{.executions = 9, .time = 45 * second}, {.executions = 1, .time = 6 * second}}},
       .first = 1},
      1000);
  const RegionReport region = report_of(writer.bytes()).regions.at(0);
  CHECK(region.work.bytes_read == 80000);
  CHECK(region.seconds == 51);
  CHECK(region.corrected_seconds == Approx(50));
}

TEST_CASE("the times of threads add up only where they did not run side by side") {
  Writer writer;
  writer.add_thread(once(1 * second, 2 * second), 100);
  writer.add_thread(once(2 * second, 3 * second), 100);
  writer.add_thread(once(9 * second, 1 * second), 400);
  const RegionReport region = report_of(writer.bytes()).regions.at(0);
  CHECK(region.seconds == 4);
  CHECK(region.imbalance(&Work::bytes) == Approx(1));
}

TEST_CASE("a file that is cut short, damaged or of another version is read or refused") {
  Writer writer;
  writer.add_thread(once(1, second), 1000);
  const std::string sound = writer.bytes();
  for (std::size_t size = 0; size < sound.size(); size += 61) {
    CHECK_THROWS_AS(report_of(sound.substr(0, size)), Error);
  }
  std::string newer = sound;
  ++newer[offsetof(FileHeader, version)];
  CHECK_THROWS_WITH(report_of(newer), Catch::Contains("format version 2"));

  std::mt19937 random(7);
  unsigned refused = 0;
  for (std::size_t at = 0; at < sound.size(); ++at) {
    std::string damaged = sound;
    damaged[at] = static_cast<char>(random());
    try {
      report_of(damaged);
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 50);
}
