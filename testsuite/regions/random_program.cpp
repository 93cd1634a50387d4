// Prints a C++ program with random control flow and regions, for the seed in its argument.
#include <fmt/format.h>

#include <random>
#include <string>
#include <vector>

namespace {

constexpr unsigned function_count = 6;

constexpr const char* prologue = R"(#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <setjmp.h>
uint8_t bytes[512];
uint16_t shorts[256];
uint32_t words[256];
uint64_t longs[256];
uint64_t state = 1;
long fuel;
jmp_buf rescue;
static inline unsigned pick(unsigned n) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (state >> 33) % n;
}
typedef unsigned Function(uint32_t*, unsigned);
extern Function* table[];
)";

constexpr const char* epilogue = R"(Function* table[] = {f0, f1, f2, f3, f4, f5};
int round_number;
int main() {
  for (; round_number < 300; ++round_number) {
    fuel = 30;
    if (setjmp(rescue) != 0) continue;
    try { longs[0] += table[round_number % 6](words, round_number); } catch (int) {}
  }
  unsigned long sum = state;
  for (int i = 0; i < 256; ++i) sum = sum * 31 + bytes[i] + shorts[i] + words[i] + longs[i];
  printf("%lu\n", sum);
#pragma begin_inst last
  for (;;) if (++longs[pick(256)] % 64 == 0) exit(0);
#pragma end_inst
}
)";

class Writer {
 public:
  explicit Writer(unsigned seed) : random_(seed) {}

  std::string function(unsigned number) {
    return fmt::format(
        "{}unsigned f{}(uint32_t* p, unsigned x) {{\nuint32_t local[256];\n"
        "memset(local, 1, sizeof local);\nif (--fuel < 0) return x;\n{}"
        "out: return x + local[x & 255];\n}}\n",
        one_of({"", "static ", "__attribute__((noinline)) ", "inline "}), number, block(4, false));
  }

 private:
  unsigned below(std::size_t limit) { return random_() % limit; }
  std::string one_of(const std::vector<std::string>& choices) {
    return choices[below(choices.size())];
  }

  std::string element() {
    const std::string array = one_of({"bytes", "shorts", "words", "longs", "p", "local"});
    return array + "[" + (indices_.empty() || below(4) == 0 ? "x & 255" : one_of(indices_)) + "]";
  }

  std::string condition() {
    return below(2) == 0 ? "pick(3) == 0" : "(" + element() + " & 3) == 0";
  }

  std::string access() {
    const std::string target = element();
    switch (below(8)) {
      case 0:
        return "memmove(bytes + (x & 63), bytes + 7, pick(200));\n";
      case 1:
        return "x += __atomic_fetch_add(&words[x & 255], 3, __ATOMIC_RELAXED);\n";
      case 2:
        return "x = x * 5 + " + target + ";\n";
      default:
        return target + " += " + element() + " ^ 5;\n";
    }
  }

  std::string call() {
    const std::string callee =
        below(2) == 0 ? "table[pick(6)]" : fmt::format("f{}", below(function_count));
    return "x += " + callee + "(" + one_of({"p", "words", "local"}) + ", x);\n";
  }

  std::string jump(bool in_loop) {
    const std::string way = in_loop && below(3) != 0
                                ? one_of({"break", "continue"})
                                : one_of({"return x", "goto out", "throw 1", "longjmp(rescue, 1)"});
    return "if (" + condition() + " && pick(2)) { " + access() + way + "; }\n";
  }

  std::string loop(unsigned depth) {
    const std::string index = fmt::format("i{}", ++names_);
    const std::string type = one_of({"int", "long", "uint8_t", "unsigned"});
    const std::string limit = depth == 0 ? one_of({"3", "100", "pick(200)", "x & 127"})
                                         : one_of({"2", "pick(6)", "x & 7", "round_number & 3"});
    const std::string header =
        one_of({"for ({0} {1} = 0, n = {2}; {1} < n; ++{1})", "for ({0} {1} = {2}; {1} > 0; --{1})",
                "for ({0} {1} = 1, n = {2}; {1} <= n; {1} += 3)",
                "for ({0} {1} = {2}; {1} != 0; {1} /= 2)"});
    indices_.push_back(index);
    const std::string body = depth > 0 && below(3) == 0 ? loop(depth - 1) : block(depth, true);
    indices_.pop_back();
    return fmt::format(fmt::runtime(header), type, index, limit) + " {\n" + body + "}\n";
  }

  // A loop with two ways in.
  std::string tangle() {
    const unsigned name = ++names_;
    const std::string first = access();
    return fmt::format("if (pick(2)) goto b{0};\na{0}: {1}b{0}: {2}if (pick(3)) goto a{0};\n", name,
                       first, access());
  }

  std::string statement(unsigned depth, bool in_loop) {
    if (depth == 0) return below(6) == 0 ? jump(in_loop) : access();
    const auto inner = [&] { return block(depth - 1, in_loop); };
    switch (below(12)) {
      case 0:
        return call();
      case 1:
        return jump(in_loop);
      case 2:
        return "if (" + condition() + ") {\n" + inner() + "} else {\n" + inner() + "}\n";
      case 3:
        return "switch (pick(6)) {\ncase 0: case 4:\n" + inner() + "case 1:\n" + inner() +
               "break;\ndefault:\n" + inner() + "}\n";
      case 4:
        return "try {\n" + inner() + call() + "} catch (" + one_of({"int", "char"}) + ") {\n" +
               access() + "}\n";
      case 5:
        return tangle();
      case 6:
      case 7:
      case 8:
        return fmt::format("#pragma begin_inst r{}\n", below(8)) + inner() + "#pragma end_inst\n";
      default:
        return loop(below(2) == 0 ? 0 : depth - 1);
    }
  }

  std::string block(unsigned depth, bool in_loop) {
    std::string text;
    for (unsigned count = 1 + below(2); count > 0; --count) text += statement(depth, in_loop);
    return text;
  }

  std::mt19937 random_;
  std::vector<std::string> indices_;
  unsigned names_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  Writer writer(std::stoul(argv[1]));
  std::string declarations = "extern int round_number;\n";
  std::string definitions;
  for (unsigned number = 0; number < function_count; ++number) {
    const std::string function = writer.function(number);
    declarations += function.substr(0, function.find(" {")) + ";\n";
    definitions += function;
  }
  fmt::print("{}{}{}{}", prologue, declarations, definitions, epilogue);
}
