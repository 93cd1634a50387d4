// Traces and perf's samples. A mutated file would only fail its checksum, so the input is either
// packed into a sound chunk, or taken as the choice of records to write.
#include <zstd.h>

#include <array>

#include "advisor/advise.h"
#include "plan/plan.h"
#include "plan/toml_file.h"
#include "testsuite/fuzz/choices.h"
#include "testsuite/fuzz/targets.h"
#include "trace/reader.h"
#include "trace/writer.h"

namespace tierwise::fuzz {
namespace {

std::string little_endian(std::size_t word) {
  return {static_cast<char>(word), static_cast<char>(word >> 8), static_cast<char>(word >> 16),
          static_cast<char>(word >> 24)};
}

std::string as_chunk(std::string_view records) {
  static ZSTD_CCtx* const compressor = ZSTD_createCCtx();
  ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
  std::string packed(ZSTD_compressBound(records.size()), '\0');
  packed.resize(
      ZSTD_compress2(compressor, packed.data(), packed.size(), records.data(), records.size()));
  return little_endian(packed.size()) + packed;
}

// Texts are paths too, so none is free to name a file of this machine.
constexpr std::array<const char*, 8> texts{"",
                                           "7",
                                           "0.trace",
                                           "1.trace",
                                           "timer",
                                           "/missing/app",
                                           "/missing/libtrace.so",
                                           "\"\\\n\x1b\xff"};

class RecordChoices : public Choices {
 public:
  using Choices::Choices;

  template <trace::Number Type>
  void fill(Type& value) {
    value = static_cast<Type>(std::min(number(), trace::largest<Type>));
  }
  void fill(RuntimeAddress& address) { address = RuntimeAddress{place()}; }
  void fill(std::string& text) { text = texts.at(below(texts.size())); }
  template <class Item>
  void fill(std::vector<Item>& items) {
    items.resize(below(4));
    for (Item& item : items) fill(item);
  }
  template <trace::Composite Type>
  void fill(Type& record) {
    std::apply([this](auto&... field) { (this->fill(field), ...); }, Type::fields(record));
  }

  template <class Type>
  void write(trace::Writer& writer) {
    Type record;
    fill(record);
    if constexpr (std::is_same_v<Type, trace::Tick>) {
      writer.advance_to(time_ += record.microseconds * microsecond);
    } else if constexpr (std::is_same_v<Type, trace::Sample>) {
      // Objects are divided and split only on many samples.
      record.address = place();
      const std::uint64_t stride = number();
      for (std::size_t count = below(256); count-- > 0; record.address += stride)
        writer.write(record);
    } else {
      writer.write(record);
    }
  }

  template <std::size_t... tags>
  void write_records(trace::Writer& writer, std::index_sequence<tags...> /*all*/) {
    constexpr std::array writers{
        &RecordChoices::write<std::variant_alternative_t<tags, trace::Record>>...};
    for (std::size_t tag = 0; !empty() && (tag = below(writers.size() + 1)) < writers.size();) {
      (this->*writers.at(tag))(writer);
    }
    writer.flush();
  }

 private:
  // Mostly one of a few, so that records meet.
  std::uint64_t place() {
    const std::uint64_t chosen = number();
    return chosen < 8 ? (chosen + 1) << 24 : chosen;
  }

  Nanoseconds time_ = 0;
};

// Whatever advisor writes, libplace.so must be able to read.
void advise_in_folder(advisor::Options options) {
  options.traces = {folder()};
  options.plan = folder() / "plan";
  options.patience = 0;
  advise(options);
  if (!std::filesystem::exists(options.plan)) return;
  must_read([&] { return plan::parse_plan(plan::read_file(options.plan, ""), options.plan); });
}

}  // namespace

void trace_bytes(std::string_view input) {
  const std::string header = std::string(trace::magic) + little_endian(trace::format_version);
  const std::string process = as_chunk(std::string(13, '\0'));
  for (const std::string& chunks :
       {process + std::string(input), process + as_chunk(input), as_chunk(input)}) {
    trace::Reader reader(write_file("0.trace", header + chunks));
    while (reader.next([](const auto& /*record*/) {})) {
    }
  }
}

void trace_records(std::string_view input) {
  RecordChoices choices(input);
  advisor::Options options{.fast = std::array{"50%", "0", "20M", "100%"}.at(choices.below(4)),
                           .strategy = static_cast<advisor::Strategy>(choices.below(3)),
                           .format = static_cast<advisor::Format>(choices.below(4))};
  if (choices.below(2) == 1) {
    options.tiers = write_file("tiers", "a,1,1,8M,a\nb,2,2,8M,posix\nc,4,9,1G,c\n");
  }
  for (const char* const name : {"0.trace", "1.trace", "2.trace"}) {
    trace::Process process;
    choices.fill(process);
    trace::Writer writer(folder() / name, process);
    choices.write_records(writer, std::make_index_sequence<std::variant_size_v<trace::Record>>{});
    if (choices.empty()) break;
  }
  advise_in_folder(options);
}

void perf_script(std::string_view input) {
  {
    trace::Writer writer(folder() / "0.trace", {.host = "node", .pid = 7, .start_time = second});
    writer.write(trace::Site{.frames = {{.address = ElfAddress{1}}}});
    writer.write(trace::Allocated{.address = RuntimeAddress{0x1000000}, .size = 16 * MiB});
    writer.advance_to(9 * second);
    writer.write(trace::End{});
    writer.flush();
  }
  advisor::Options options{.samples = {.path = write_file("script", input)}, .fast = "50%"};
  if (input.size() % 2 == 1) options.samples.clock_offset = -0.5;
  advise_in_folder(options);
}

}  // namespace tierwise::fuzz
