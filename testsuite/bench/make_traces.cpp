// Writes a made-up run, for timing advisor.
//
//   make_traces FOLDER PROCESSES SITES BLOCKS SAMPLES ordered|shuffled|phased
//   make_traces FOLDER TRACE PERIOD
//
// Each process allocates BLOCKS small blocks and one array for each site, is sampled evenly over
// all of them, and frees the small blocks in the order given. With `phased`, every other array
// lives in only one of 16 phases.
//
// The second form copies a real trace. After every PERIOD allocations, it adds a sample on any one
// of the blocks so far.
#include <algorithm>
#include <cstdio>
#include <random>
#include <string>

#include "trace/reader.h"
#include "trace/writer.h"

namespace tierwise::trace {
namespace {

struct Shape {
  std::uint32_t sites = 0;
  std::uint64_t blocks = 0;
  std::uint64_t samples = 0;
  bool shuffled = false;
  std::uint32_t phases = 1;
};

Sample sample_at(std::uint64_t address) {
  return {.access = Access::load, .address = address, .weight = millisecond};
}

void write_process(Writer& writer, const Shape& shape, Nanoseconds time) {
  constexpr std::uint64_t arrays = 1024 * GiB;
  std::mt19937_64 random(time);
  const auto write = [&](const auto& record) {
    writer.advance_to(time += 50);
    writer.write(record);
  };
  write(ModuleLoaded{.path = "/missing/app", .build_id = "01"});
  write(Source{.name = "timer"});
  const auto array_of = [&](std::uint32_t site) { return RuntimeAddress{arrays + (site * MiB)}; };
  const auto allocate = [&](std::uint32_t site) {
    write(Allocated{SiteId{site}, array_of(site), MiB - (random() % KiB)});
  };
  for (std::uint32_t site = 0; site < shape.sites; ++site) {
    std::vector<Frame> frames(12, {.address = ElfAddress{site + 1}});
    write(Site{.id = SiteId{site}, .frames = std::move(frames)});
    if (site % 2 == 0) allocate(site);
  }

  std::vector<RuntimeAddress> blocks(shape.blocks);
  std::uint64_t top = GiB;
  for (RuntimeAddress& block : blocks) {
    const std::uint64_t size = 24 + (16 * (random() % 6));
    block = RuntimeAddress{top};
    write(Allocated{static_cast<SiteId>(random() % shape.sites), block, size});
    top += size + 8;
  }
  for (std::uint32_t phase = 0; phase < shape.phases; ++phase) {
    std::vector<std::uint32_t> live;
    for (std::uint32_t site = 0; site < shape.sites; ++site) {
      if (site % 2 == 0 || site / 2 % shape.phases == phase) live.push_back(site);
    }
    for (const std::uint32_t site : live) {
      if (site % 2 == 1) allocate(site);
    }
    for (std::uint64_t count = 0; count < shape.samples / shape.phases; ++count) {
      const std::uint64_t offset = random();
      write(sample_at(count % 2 == 0 && top > GiB
                          ? GiB + (offset % (top - GiB))
                          : raw(array_of(live[random() % live.size()])) + (offset % MiB)));
    }
    for (const std::uint32_t site : live) {
      if (site % 2 == 1) write(Freed{array_of(site)});
    }
  }
  if (shape.shuffled) std::ranges::shuffle(blocks, random);
  for (const RuntimeAddress block : blocks) write(Freed{block});
  write(End{.exited = true});
  writer.flush();
}

void copy_with_samples(const std::filesystem::path& from, const std::filesystem::path& folder,
                       std::uint64_t period) {
  Reader reader(from);
  Writer writer(folder / from.filename(), reader.process());
  std::mt19937_64 random(period);
  std::vector<RuntimeAddress> blocks;
  const auto copy = [&]<class Type>(const Type& record) {
    writer.advance_to(reader.time());
    writer.write(record);
    if constexpr (std::is_same_v<Type, Allocated>) {
      blocks.push_back(record.address);
      if (blocks.size() % period == 0)
        writer.write(sample_at(raw(blocks[random() % blocks.size()])));
    }
  };
  while (reader.next(copy)) {
  }
  writer.flush();
}

}  // namespace
}  // namespace tierwise::trace

int main(int argc, char** argv) {
  using namespace tierwise;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 6 && words.size() != 3) {
    std::fputs(
        "usage: make_traces FOLDER PROCESSES SITES BLOCKS SAMPLES ordered|shuffled|phased\n"
        "       make_traces FOLDER TRACE PERIOD\n",
        stderr);
    return 2;
  }
  std::filesystem::create_directories(words[0]);
  if (words.size() == 3) {
    trace::copy_with_samples(words[1], words[0], std::stoull(words[2]));
    return 0;
  }
  const trace::Shape shape{static_cast<std::uint32_t>(std::stoul(words[2])), std::stoull(words[3]),
                           std::stoull(words[4]), words[5] == "shuffled",
                           words[5] == "phased" ? 16U : 1U};
  for (std::uint64_t process = 0; process < std::stoull(words[1]); ++process) {
    const Nanoseconds start = process * millisecond;
    trace::Writer writer(words[0] + '/' + std::to_string(process) + ".trace",
                         {.executable = "/missing/app",
                          .start_time = start,
                          .page_size = 4 * KiB,
                          .private_cache_size = 512 * KiB});
    trace::write_process(writer, shape, start);
  }
}
