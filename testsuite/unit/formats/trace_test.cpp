#include <catch2/catch.hpp>
#include <cstring>
#include <random>

#include "base/error.h"
#include "testsuite/unit/scratch.h"
#include "trace/reader.h"
#include "trace/writer.h"

using namespace tierwise;
using namespace tierwise::trace;
using testing::Scratch;

namespace {

using Block = std::tuple<Nanoseconds, SiteId, RuntimeAddress, std::uint64_t>;

std::vector<Block> write_blocks(const std::filesystem::path& path, int chunks, int per_chunk) {
  std::mt19937_64 random(1);
  std::vector<Block> blocks;
  Writer writer(path, {.run = "run", .command = {"app", "a b"}});
  Nanoseconds time = second;
  for (int i = 1; i <= chunks * per_chunk; ++i) {
    const Allocated block{SiteId(random() % 300), RuntimeAddress{random() >> (random() % 64)},
                          random() >> (random() % 64)};
    writer.advance_to(time += random() % 3 * microsecond);
    writer.write(block);
    blocks.emplace_back(time, block.site, block.address, block.size);
    if (i % per_chunk == 0) writer.flush();
  }
  return blocks;
}

std::vector<Block> read_blocks(Reader& reader) {
  std::vector<Block> blocks;
  while (reader.next([&](const Allocated& block) {
    blocks.emplace_back(reader.time(), block.site, block.address, block.size);
  })) {
  }
  return blocks;
}

std::string contents(const std::filesystem::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<std::size_t> chunk_ends(const std::string& trace) {
  std::vector<std::size_t> ends;
  for (std::size_t at = magic.size() + 4; at < trace.size(); ends.push_back(at)) {
    std::uint32_t length = 0;
    std::memcpy(&length, &trace[at], sizeof length);
    at += sizeof length + length;
  }
  return ends;
}

}  // namespace

TEST_CASE("a trace of many chunks reads back as it was written") {
  const Scratch folder;
  const std::vector<Block> written = write_blocks(folder / "a", 2, 30000);
  Reader reader(folder / "a");
  CHECK(reader.process().command == std::vector<std::string>{"app", "a b"});
  CHECK((read_blocks(reader) == written));
  CHECK(reader.damage().empty());
}

TEST_CASE("a trace cut at any byte, or with any bit or byte flipped, yields its sound chunks") {
  constexpr std::size_t per_chunk = 8;
  const Scratch folder;
  const std::vector<Block> written = write_blocks(folder / "a", 3, per_chunk);
  const std::string sound = contents(folder / "a");
  const std::vector<std::size_t> ends = chunk_ends(sound);
  REQUIRE(ends.size() == 4);
  const int flip = GENERATE(0, 1, 2, 4, 8, 16, 32, 64, 128, 255);  // 0 cuts
  for (std::size_t at = 0; at < sound.size(); ++at) {
    CAPTURE(flip, at);
    std::string bytes = sound.substr(0, flip == 0 ? at : sound.size());
    if (flip != 0) bytes[at] = static_cast<char>(bytes[at] ^ flip);
    const std::filesystem::path path = folder / std::to_string(at);
    std::ofstream(path) << bytes;
    try {
      Reader reader(path);
      const std::vector<Block> read = read_blocks(reader);
      // zstd has a few bits that mean nothing.
      if (flip != 0 && read == written && reader.damage().empty()) continue;
      const auto whole = std::ranges::upper_bound(ends, at) - ends.begin();
      REQUIRE(read.size() == (whole - 1) * per_chunk);
      REQUIRE(std::equal(read.begin(), read.end(), written.begin()));
      // After a cut between chunks, only the missing End tells.
      REQUIRE(reader.damage().empty() == (flip == 0 && std::ranges::count(ends, at) == 1));
    } catch (const Error&) {
      REQUIRE(at < ends[0]);
    }
  }
}

TEST_CASE("reading stops at a record that passes a limit or names nothing known") {
  const std::vector<Frame> most(max_frames, Frame{ModuleId{max_modules - 1}});
  const auto records_until = [&](const auto& unsound) {
    const Scratch folder;
    Writer writer(folder / "a", {});
    writer.write(Site{SiteId{max_sites - 1}, ObjectKind::allocator, most});
    writer.write(unsound);
    writer.flush();
    Reader reader(folder / "a");
    int count = 0;
    while (reader.next([&](const auto& /*record*/) { ++count; })) {
    }
    CHECK_THAT(reader.damage(), Catch::Contains("malformed, or passes a limit"));
    return count;
  };
  CHECK(records_until(Site{.id = SiteId{max_sites}}) == 1);
  CHECK(records_until(Site{.kind = ObjectKind{raw(last_kind) + 1}}) == 1);
  CHECK(records_until(Site{.frames = std::vector<Frame>(max_frames + 1)}) == 1);
  CHECK(records_until(ModuleLoaded{.id = ModuleId{max_modules}}) == 1);
  CHECK(records_until(Source{.cost = Cost{4}}) == 1);
  CHECK(records_until(Sample{.access = Access{4}}) == 1);
}

TEST_CASE("a trace is private, locked while it is written and never replaced") {
  const Scratch folder;
  {
    const Writer writer(folder / "a", {});
    CHECK_FALSE(wait_until_written(folder / "a", 0));
  }
  CHECK(wait_until_written(folder / "a", 0));
  CHECK(std::filesystem::status(folder / "a").permissions() == std::filesystem::perms{0600});
  CHECK_THROWS_AS(Writer(folder / "a", {}), Error);
}

TEST_CASE("a trace from a later format asks for an upgrade") {
  const Scratch folder;
  write_blocks(folder / "a", 1, 1);
  std::string bytes = contents(folder / "a");
  ++bytes[magic.size()];
  std::ofstream(folder / "a") << bytes;
  CHECK_THROWS_WITH(Reader(folder / "a"), Catch::Contains("upgrade"));
}
