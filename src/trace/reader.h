#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "trace/encoding.h"

namespace tierwise::trace {

// Streams a trace's records, holding one chunk at a time.
class Reader {
 public:
  // Throws Error for a file that is no trace, or is from a later format version.
  explicit Reader(const std::filesystem::path& path);

  [[nodiscard]] const Process& process() const { return process_; }

  // When the record last visited happened, rounded down to a microsecond.
  [[nodiscard]] Nanoseconds time() const { return time_; }

  // Calls `visit` with the next record, unless it cannot take that type. False at the end.
  template <class Visitor>
  bool next(Visitor&& visit) {
    if (next_ == end_ && !load_chunk()) return false;
    try {
      const auto tag = static_cast<std::uint8_t>(*next_++);
      dispatch(tag, visit, std::make_index_sequence<std::variant_size_v<Record>>{});
      return true;
    } catch (const Malformed&) {
      return stop("a record is malformed, or passes a limit");
    }
  }

  // Once next() has returned false: why reading stopped before the end of the file, or nothing.
  [[nodiscard]] const std::string& damage() const { return damage_; }

 private:
  struct Malformed : std::exception {};

  template <class Visitor, std::size_t... tags>
  void dispatch(std::uint8_t tag, Visitor& visit, std::index_sequence<tags...> /*all*/) {
    if (!((tag == tags && (deliver<std::variant_alternative_t<tags, Record>>(visit), true)) || ...))
      throw Malformed{};
  }

  template <class Type, class Visitor>
  void deliver(Visitor& visit) {
    Type record;
    get(record);
    if constexpr (std::is_same_v<Type, Tick>) {
      chunk_time_ += record.microseconds * microsecond;
      time_ = chunk_time_;
    } else if constexpr (std::is_invocable_v<Visitor&, const Type&>) {
      visit(std::as_const(record));
    }
  }

  std::uint64_t get_number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && next_ != end_; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(*next_++);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    throw Malformed{};
  }
  // Every item takes a byte at least, which bounds what a forged length can allocate.
  std::size_t get_length() {
    const std::uint64_t length = get_number();
    if (length > static_cast<std::uint64_t>(end_ - next_)) throw Malformed{};
    return length;
  }

  template <Number Type>
  void get(Type& value) {
    const std::uint64_t number = get_number();
    if (number > largest<Type>) [[unlikely]]
      throw Malformed{};
    value = static_cast<Type>(number);
  }
  void get(RuntimeAddress& address) {
    const std::uint64_t zigzag = get_number();
    previous_address_ += (zigzag >> 1) ^ (0 - (zigzag & 1));
    address = RuntimeAddress{previous_address_};
  }
  void get(std::string& text) {
    const std::size_t length = get_length();
    text.assign(next_, length);
    next_ += length;
  }
  template <class Item>
  void get(std::vector<Item>& items) {
    const std::size_t length = get_length();
    if (length > longest_list<Item>) throw Malformed{};
    items.resize(length);
    for (Item& item : items) get(item);
  }
  template <Composite Type>
  void get(Type& value) {
    std::apply([this](auto&... field) { (this->get(field), ...); }, Type::fields(value));
  }

  bool load_chunk();
  bool stop(std::string damage);

  std::ifstream file_;
  Process process_;
  std::vector<char> chunk_;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  std::uint64_t previous_address_ = 0;
  Nanoseconds chunk_time_ = 0;
  Nanoseconds time_ = 0;
  std::string damage_;
};

// Waits until no Writer holds the file, for at most `patience`. False if one still does.
bool wait_until_written(const std::filesystem::path& path, Nanoseconds patience);

}  // namespace tierwise::trace
