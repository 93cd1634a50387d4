// What the pass knows of a function: its flow graph, which edges have counters, and what each block
// does. The runtime copies the encoded shape to its file unread, and the report decodes it.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace tierwise::regions {

// Counters are numbered from 1.
inline constexpr std::uint64_t no_counter = 0;

// Where an access goes. From `first_argument` on, that is wherever a pointer argument points,
// which the bits of Slot::on_stack tell in order.
namespace place {
inline constexpr std::uint64_t rest = 0;
inline constexpr std::uint64_t stack = 1;
inline constexpr std::uint64_t by_address = 2;  // each access is tested
inline constexpr std::uint64_t first_argument = 3;
inline constexpr std::uint64_t end = first_argument + 64;
}  // namespace place

// Control comes from this node at every entry and after every call that might not have returned,
// and goes to it at every exit and before every such call. So flow is conserved whatever they do.
inline constexpr std::uint64_t outside = 0;

struct Shape {
  struct Edge {
    std::uint64_t from = outside;
    std::uint64_t to = outside;
    std::uint64_t counter = no_counter;  // the edges without one form a spanning tree
    std::uint64_t scale = 1;             // the counter grows by this for each passage
    std::uint64_t added = 0;             // instructions of ours that a passage costs

    auto fields() { return std::tie(from, to, counter, scale, added); }
  };

  struct Accesses {
    std::uint64_t place = place::rest;
    std::uint64_t is_write = 0;
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;             // of them all, in one run of the block
    std::uint64_t counter = no_counter;  // of the bytes that are known only at run time
    // For place::by_address: the part that went to the stack.
    std::uint64_t stack_count_counter = no_counter;
    std::uint64_t stack_bytes_counter = no_counter;

    auto fields() {
      return std::tie(place, is_write, count, bytes, counter, stack_count_counter,
                      stack_bytes_counter);
    }
  };

  // One that cannot be followed, or might not be.
  struct Call {
    std::uint64_t callee = 0;  // in `texts`, as files are
    std::uint64_t file = 0;
    std::uint64_t line = 0;
    std::uint64_t counter = no_counter;  // of failures; without one, it always fails

    auto fields() { return std::tie(callee, file, line, counter); }
  };

  // A basic block, or its part between calls that might not return.
  struct Block {
    std::uint64_t node = outside;
    std::uint64_t number = 0;
    std::uint64_t part = 0;
    std::uint64_t file = 0;
    std::uint64_t first_line = 0;
    std::uint64_t last_line = 0;
    std::uint64_t integer = 0;
    std::uint64_t floating = 0;
    std::uint64_t control = 0;
    std::uint64_t added = 0;
    std::vector<Accesses> accesses;
    std::vector<Call> calls;

    auto fields() {
      return std::tie(node, number, part, file, first_line, last_line, integer, floating, control,
                      added, accesses, calls);
    }
  };

  std::string function;
  std::string file;
  std::uint64_t line = 0;
  std::uint64_t nodes = 1;
  std::uint64_t counters = 0;
  std::vector<std::string> texts;
  std::vector<Edge> edges;
  std::vector<Block> blocks;

  auto fields() { return std::tie(function, file, line, nodes, counters, texts, edges, blocks); }
};

// Numbers are LEB128, and a string or a list starts with its length.
template <class Value>
void encode(Value& value, std::string& bytes) {
  if constexpr (std::is_integral_v<Value>) {
    std::uint64_t rest = value;
    for (; rest >= 0x80; rest >>= 7) bytes += static_cast<char>(rest | 0x80);
    bytes += static_cast<char>(rest);
  } else if constexpr (requires { value.fields(); }) {
    std::apply([&](auto&... fields) { (encode(fields, bytes), ...); }, value.fields());
  } else {
    std::uint64_t size = value.size();
    encode(size, bytes);
    if constexpr (std::is_same_v<Value, std::string>) {
      bytes += value;
    } else {
      for (auto& element : value) encode(element, bytes);
    }
  }
}

}  // namespace tierwise::regions
