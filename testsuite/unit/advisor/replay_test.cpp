#include "testsuite/unit/advisor/traces.h"

namespace tierwise::advisor {
namespace {

TEST_CASE("a sample goes to the block that was at its address at that time") {
  const Scratch folder;
  Trace(folder / "a.trace")
      .allocate(1, GiB, MiB)
      .sample(GiB + MiB - 1, 5)
      .free(GiB)
      .sample(GiB)
      .allocate(2, GiB, MiB)
      .sample(GiB, 2)
      .allocate(3, GiB + (4 * KiB), MiB)  // the second was freed behind the hooks
      .sample(GiB)
      .sample(0, 1, trace::Access::unknown)
      .sample(0, 30, trace::Access::none);
  const Profiled profile(folder);
  CHECK(profile.samples == 40);
  CHECK(profile.share_at(1) == Approx(0.5));
  CHECK(profile.share_at(2) == Approx(0.2));
  CHECK(profile.share(profile.unattributed.unknown).value == Approx(0.2));
  CHECK(profile.share(profile.unattributed.no_address).value == Approx(0.1));
  CHECK(profile.peak.bytes == MiB);
  CHECK(profile.notes.empty());
}

TEST_CASE("a site counts its requests, thinned ones too, and weighs what it has live") {
  const Scratch folder;
  Trace(folder / "a.trace")
      .site(7, {1})  // another id for the same stack
      .allocate(1, GiB, MiB)
      .allocate(7, 2 * GiB, 2 * MiB)
      .free(GiB)
      .allocate(1, GiB, 64)
      .write(trace::Thinned{SiteId{1}, 1000, 80});
  const Profiled profile(folder);
  REQUIRE(profile.objects.size() == 1);
  CHECK(profile.of(1).requests.count == 1003);
  CHECK(profile.of(1).requests.max_size == 2 * MiB);
  CHECK(profile.of(1).requests.min_placeable_size == 64);
  CHECK(profile.of(1).peak.bytes == 3 * MiB);
}

TEST_CASE("large blocks take the pages that they touch, and a shared page once") {
  const Scratch folder;
  {
    Trace trace(folder / "a.trace");
    trace.allocate(1, GiB, 8 * KiB).allocate(2, (2 * GiB) + 16, 8 * KiB);
    for (int round = 0; round < 2; ++round) {
      for (std::uint64_t at = 0; at < 256; ++at) trace.allocate(3, (3 * GiB) + (at * 4112), 4104);
    }
  }
  const Profiled profile(folder);
  CHECK(profile.of(1).peak.footprint == 8 * KiB);
  CHECK(profile.of(2).peak.footprint == 12 * KiB);
  CHECK(profile.of(3).peak.footprint == 256 * 4112);
}

TEST_CASE("a block survives a realloc that fails") {
  const Scratch folder;
  const RuntimeAddress address{home_of(1)};
  Trace(folder / "a.trace")
      .array(1, MiB, 0)
      .write(trace::Resizing{address})
      .write(trace::ResizeFailed{address})
      .sample(home_of(1), 3)
      .write(trace::Resizing{address})
      .sample(home_of(1));
  const Profiled profile(folder);
  CHECK(profile.of(1).cost.samples == 3);
  CHECK(profile.of(1).requests.count == 1);
}

TEST_CASE("forked children are charged to the blocks that their ancestors held at the fork") {
  const Scratch folder;
  Trace(folder / "parent.trace")
      .array(1, MiB, 0)
      .at(2 * second)
      .free(home_of(1))
      .allocate(2, home_of(1), MiB);
  Trace(folder / "child.trace",
        {.start_time = second, .parent_trace = "parent.trace", .fork_time = second})
      .array(3, MiB, 0)
      .at(3 * second)
      .sample(home_of(1), 4)
      .at(5 * second)
      .free(home_of(1))
      .at(6 * second)
      .sample(home_of(1));
  Trace(folder / "grandchild.trace",
        {.start_time = 4 * second, .parent_trace = "child.trace", .fork_time = 4 * second})
      .at(7 * second)
      .sample(home_of(1), 2)
      .sample(home_of(3), 3);
  const Profiled profile(folder);
  CHECK(profile.of(1).cost.samples == 6);
  CHECK(profile.of(1).peak.bytes == MiB);
  CHECK(profile.of(2).cost.samples == 0);
  CHECK(profile.of(3).cost.samples == 3);
  CHECK(profile.unattributed.unknown.samples == 1);

  remove(folder / "parent.trace");
  const Profiled orphaned(folder);
  CHECK(orphaned.unattributed.unknown.samples == 7);
  CHECK_THAT(orphaned.notes, Contains("parent.trace, which is missing"));
}

TEST_CASE("peaks add up over processes that live at once on one host") {
  const Scratch folder;
  int traces = 0;
  const auto process = [&](const char* host, Nanoseconds start, Nanoseconds end,
                           std::uint64_t size) {
    Trace(folder / (std::to_string(traces++) + ".trace"),
          {.host = host, .start_time = start * second})
        .array(1, size, 10)
        .at(end * second);
  };
  process("a", 1, 5, 2 * MiB);
  process("a", 2, 4, 3 * MiB);
  process("a", 5, 6, 4 * MiB);
  process("b", 1, 9, 4 * MiB);
  const Profiled profile(folder);
  REQUIRE(profile.objects.size() == 1);
  CHECK(profile.of(1).cost.samples == 40);
  CHECK(profile.of(1).peak.bytes == 5 * MiB);
  CHECK(profile.of(1).processes == 2);
  CHECK(profile.of(1).reservation() == 8 * MiB);
}

TEST_CASE("only the last source of a process counts, and units are never mixed") {
  const Scratch folder;
  const trace::Source pebs{.name = "pebs", .cost = trace::Cost::misses};
  Trace(folder / "a.trace").array(1, MiB, 50).write(pebs).array(2, MiB, 20);
  Trace(folder / "b.trace").array(3, MiB, 5);
  const Profiled profile(folder);
  CHECK(profile.samples == 20);
  CHECK(profile.share_at(2) == 1);
  CHECK(profile.source.name == "pebs");
  CHECK_THAT(profile.notes, Contains("different units"));
}

TEST_CASE("records that make no sense do no harm") {
  const Scratch folder;
  Trace(folder / "a.trace")
      .allocate(max_sites - 1, GiB, MiB)
      .allocate(1, ~0ULL - 5, 100)
      .allocate(1, 0, ~0ULL)
      .write(trace::Site{SiteId{9}, ObjectKind::heap, {{ModuleId{77}, ElfAddress{9}}}})
      .write(trace::Allocated{SiteId{9}, RuntimeAddress{2 * GiB}, MiB})
      .write(trace::ResizeFailed{RuntimeAddress{5}})
      .sample(~0ULL);
  const Profiled profile(folder);
  CHECK(profile.objects.size() == 2);
  CHECK(profile.peak.bytes == 2 * MiB);
  CHECK(profile.unattributed.unknown.samples == 1);
}

}  // namespace
}  // namespace tierwise::advisor
