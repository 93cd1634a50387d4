#include "compiler-pass/report/recording.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "base/clock.h"
#include "base/error.h"
#include "base/printable.h"
#include "base/unique_fd.h"

namespace tierwise::regions {
namespace {

namespace fs = std::filesystem;

// Keeps the work for each node bounded.
constexpr unsigned max_chain = 256;

struct Damage {};

void require(bool is_sound) {
  if (!is_sound) throw Damage{};
}

template <class Fixed>
Fixed take(std::string_view& bytes) {
  require(bytes.size() >= sizeof(Fixed));
  Fixed fixed;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&fixed), sizeof fixed));
  return fixed;
}

template <class Value>
void decode(Value& value, std::string_view& bytes) {
  if constexpr (std::is_integral_v<Value>) {
    value = 0;
    for (unsigned shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      require(shift < 64);
      byte = take<std::uint8_t>(bytes);
      value |= std::uint64_t{byte & 0x7f} << shift;
    }
  } else if constexpr (requires { value.fields(); }) {
    std::apply([&](auto&... fields) { (decode(fields, bytes), ...); }, value.fields());
  } else {
    std::uint64_t size = 0;
    decode(size, bytes);
    require(size <= bytes.size());
    if constexpr (std::is_same_v<Value, std::string>) {
      value = bytes.substr(0, size);
      bytes.remove_prefix(size);
    } else {
      while (value.size() < size) decode(value.emplace_back(), bytes);
    }
  }
}

Shape read_shape(std::string_view bytes) {
  Shape shape;
  decode(shape, bytes);
  require(shape.nodes <= shape.edges.size() + 1);
  for (const Shape::Edge& edge : shape.edges) {
    require(edge.from < shape.nodes && edge.to < shape.nodes && edge.counter <= shape.counters &&
            edge.scale != 0);
  }
  for (const Shape::Block& block : shape.blocks) {
    require(block.node < shape.nodes && block.file < shape.texts.size());
    for (const Shape::Accesses& accesses : block.accesses) {
      require(accesses.place < place::end &&
              std::max({accesses.counter, accesses.stack_count_counter,
                        accesses.stack_bytes_counter}) <= shape.counters);
    }
    for (const Shape::Call& call : block.calls) {
      require(std::max(call.callee, call.file) < shape.texts.size() &&
              call.counter <= shape.counters);
    }
  }
  return shape;
}

std::string take_text(std::string_view& bytes) {
  const std::size_t end = bytes.find('\0');
  require(end != std::string_view::npos);
  std::string text(bytes.substr(0, end));
  bytes.remove_prefix(end + 1);
  return text;
}

void add_node(Recording& recording, std::uint64_t offset, const NodeRecord& node) {
  require(recording.tids.contains(node.thread) && node.tally.running_mode < 2);
  require(node.parent == 0 || recording.nodes.contains(node.parent));
  require(node.region == 0 ? node.parent != 0 && recording.nodes.at(node.parent).region != 0
                           : recording.regions.contains(node.region));
  unsigned chain = 0;
  for (auto at = node.parent; at != 0; at = recording.nodes.at(at).parent)
    require(++chain < max_chain);
  recording.nodes[offset] = node;
}

void add_counters(Recording& recording, std::string_view bytes) {
  Recording::Counters counters{take<CountersRecord>(bytes), {0}};
  const auto function = recording.functions.find(counters.record.function);
  require(recording.nodes.contains(counters.record.node) && function != recording.functions.end());
  while (counters.values.size() <= function->second.counters) {
    counters.values.push_back(take<std::uint64_t>(bytes));
  }
  recording.counters.push_back(std::move(counters));
}

void add_record(Recording& recording, Kind kind, std::uint64_t offset, std::string_view bytes) {
  switch (kind) {
    case Kind::padding:
      return;
    case Kind::region: {
      const auto fixed = take<RegionRecord>(bytes);
      recording.regions[offset] = {take_text(bytes), take_text(bytes), fixed.line};
      return;
    }
    case Kind::function: {
      const auto fixed = take<FunctionRecord>(bytes);
      recording.functions[offset] = read_shape(bytes.substr(0, fixed.shape_size));
      return;
    }
    case Kind::thread:
      recording.tids[offset] = take<ThreadRecord>(bytes).tid;
      return;
    case Kind::node:
      return add_node(recording, offset, take<NodeRecord>(bytes));
    case Kind::counters:
      return add_counters(recording, bytes);
  }
  throw Damage{};
}

class File {
 public:
  explicit File(const fs::path& path)
      : name_(printable(path.native())),
        file_(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
    if (!file_)
      throw Error(with_errno("cannot open " + name_), "name a folder or a file of regions");
  }

  // None for another kind of file, or one that is only just being made.
  [[nodiscard]] std::optional<FileHeader> header() const {
    FileHeader header{};
    if (pread(file_.get(), &header, sizeof header, 0) != sizeof header ||
        header.magic != file_magic) {
      return std::nullopt;
    }
    return header;
  }

  [[nodiscard]] Recording read() const {
    const bool is_locked = flock(file_.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    const std::optional<FileHeader> first = header();
    if (!first) {
      throw Error(name_ + " is no file of regions", "name one that an instrumented program wrote");
    }
    if (first->version != file_version) {
      throw Error(name_ + " has format version " + std::to_string(first->version),
                  "read it with the Tierwise that built the program");
    }
    Recording recording{.header = *first, .is_running = is_locked && first->ended == 0};
    try {
      read_records(recording);
    } catch (const Damage&) {
      throw Error(name_ + " is damaged or cut short", "run the program again");
    }
    return recording;
  }

 private:
  void read_records(Recording& recording) const {
    const FileHeader& header = recording.header;
    struct stat status{};
    require(fstat(file_.get(), &status) == 0 &&
            header.used <= static_cast<std::uint64_t>(status.st_size) &&
            header.event_count <= max_events);
    std::string bytes(header.used, '\0');
    require(pread(file_.get(), bytes.data(), bytes.size(), 0) == std::ssize(bytes));
    recording.read_at = now(CLOCK_REALTIME) - header.epoch;
    for (std::uint64_t offset = sizeof header; offset < bytes.size();) {
      const std::string_view rest = std::string_view(bytes).substr(offset);
      std::string_view start = rest;
      const auto record = take<Record>(start);
      require(record.size >= record_alignment && record.size <= rest.size());
      add_record(recording, record.kind, offset, rest.substr(0, record.size));
      offset += record.size;
    }
  }

  std::string name_;
  UniqueFd file_;
};

}  // namespace

Recording read_recording(const fs::path& path) { return File(path).read(); }

std::vector<fs::path> latest_run(const fs::path& folder) {
  std::vector<std::tuple<Nanoseconds, fs::path, std::string>> found;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().extension() != file_extension) continue;
    if (const auto header = File(entry.path()).header()) {
      found.emplace_back(header->epoch + header->started, entry.path(), text_in(header->run));
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    throw Error(with_errno("cannot read " + printable(folder.native()), error.value()),
                "name a folder or a file of regions");
  }
  std::ranges::sort(found);
  std::vector<fs::path> paths;
  for (const auto& [start, path, run] : found) {
    if (run == std::get<std::string>(found.back())) paths.push_back(path);
  }
  return paths;
}

}  // namespace tierwise::regions
