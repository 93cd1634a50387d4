// libunwind steps through one frame of an imaginary machine, whose registers and stack words are
// far-apart numbers. Where the results lie among those numbers shows the rule that it applied.
// It never sees the real stack, and finds tables through us, without the loader's lock.
#include "preload/frame_rule.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libunwind.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/unique_fd.h"
#include "preload/isa.h"
#include "preload/signing_aarch64.h"
#include "preload/warn.h"

#define TIERWISE_QUOTE(name) #name
#define TIERWISE_SYMBOL(name) TIERWISE_QUOTE(name)

namespace tierwise::preload {
namespace {

struct Libunwind {
  decltype(&unw_init_remote) init_remote;
  decltype(&unw_step) step;
  decltype(&unw_get_reg) get_reg;
  int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int, void*);
  unw_addr_space_t space;
  unw_cursor_t cursor;  // here because it is too large for a tiny stack
};
constinit Libunwind libunwind{};

// Each symbol stands for an unknown value; a number near it is that value plus an offset.
enum Symbol : std::uint8_t { stack_pointer, frame_pointer, other_register, first_word_read };
constexpr unw_word_t first_symbol = unw_word_t{1} << 44;
constexpr unw_word_t symbol_spacing = unw_word_t{1} << 36;

constexpr unw_word_t value_of(unw_word_t symbol) {
  return first_symbol + (symbol * symbol_spacing);
}
constexpr unw_word_t symbol_near(unw_word_t value) {
  return (value + (symbol_spacing / 2) - first_symbol) / symbol_spacing;
}
constexpr std::int64_t offset_in(unw_word_t value) {
  return static_cast<std::int64_t>(value - value_of(symbol_near(value)));
}

struct Machine {
  const Module& module;
  unw_word_t instruction;
  bool has_tables = false;
  std::array<unw_word_t, 8> addresses_read{};
  std::size_t reads = 0;
  SigningMarks marks{};

  // The address that `value` was read from, or 0.
  [[nodiscard]] unw_word_t origin_of(unw_word_t value) const {
    const unw_word_t index = symbol_near(value) - first_word_read;
    return index < reads && offset_in(value) == 0 ? addresses_read[index] : 0;
  }
};

int access_memory(unw_addr_space_t /*space*/, unw_word_t address, unw_word_t* value, int writing,
                  void* argument) {
  Machine& machine = *static_cast<Machine*>(argument);
  if (writing != 0) return -UNW_EINVAL;
  if (machine.module.holds(address)) {
    std::memcpy(value, reinterpret_cast<const void*>(address), sizeof *value);
    if (SigningMarks::exist) *value = machine.marks.hide(address, *value);
    return 0;
  }
  // A word in an expression is read once for each of its bytes.
  std::size_t index = 0;
  while (index < machine.reads && machine.addresses_read[index] != address) ++index;
  if (index == machine.addresses_read.size()) return -UNW_EINVAL;
  if (index == machine.reads) machine.addresses_read[machine.reads++] = address;
  *value = value_of(first_word_read + index);
  return 0;
}

int access_register(unw_addr_space_t /*space*/, unw_regnum_t number, unw_word_t* value,
                    int /*writing*/, void* argument) {
  if (number == isa::unwind_instruction_pointer) {
    *value = static_cast<Machine*>(argument)->instruction;
  } else if (number == UNW_REG_SP) {
    *value = value_of(stack_pointer);
  } else {
    *value = value_of(number == isa::unwind_frame_pointer ? frame_pointer : other_register);
  }
  return 0;
}

int find_procedure(unw_addr_space_t space, unw_word_t instruction, unw_proc_info_t* procedure,
                   int needs_details, void* argument) {
  // .eh_frame_hdr as linkers write it: four encodings, a pointer, a count and 8-byte entries.
  struct Header {
    std::array<std::uint8_t, 4> encodings;
    std::int32_t frames;
    std::uint32_t count;
  };
  constexpr std::array<std::uint8_t, 4> usual_encodings{1, 0x1b, 0x03, 0x3b};
  Machine& machine = *static_cast<Machine*>(argument);
  const Module& module = machine.module;
  const auto* const header = reinterpret_cast<const Header*>(module.eh_frame_header);
  if (header == nullptr || header->encodings != usual_encodings || !module.holds(instruction)) {
    return -UNW_ENOINFO;
  }
  unw_dyn_info_t table{};
  table.format = UNW_INFO_FORMAT_REMOTE_TABLE;
  table.start_ip = module.start;
  table.end_ip = module.end;
  table.u.rti.segbase = module.eh_frame_header;
  table.u.rti.table_data = module.eh_frame_header + sizeof(Header);
  table.u.rti.table_len = header->count;
  const int result =
      libunwind.search_table(space, instruction, &table, procedure, needs_details, argument);
  machine.has_tables = result >= 0;
  if (SigningMarks::exist && machine.has_tables && procedure->unwind_info != nullptr) {
    const auto& programs = *static_cast<const SigningMarks::Programs*>(procedure->unwind_info);
    if (module.holds(programs.start) && module.holds(programs.end - 1)) {
      machine.marks = SigningMarks(programs);
    }
  }
  return result;
}

bool step(Machine& machine) {
  // Without tables libunwind guesses, and a guess could differ between two runs.
  return libunwind.init_remote(&libunwind.cursor, libunwind.space, &machine) == 0 &&
         libunwind.step(&libunwind.cursor) > 0 && machine.has_tables;
}

unw_word_t register_after_step(unw_regnum_t number) {
  unw_word_t value = 0;
  return libunwind.get_reg(&libunwind.cursor, number, &value) == 0 ? value : 0;
}

// libunwind 1.6 opens a pipe when it starts, to probe local memory, which we never ask of it.
// The pipe gets the lowest free numbers, as the program has no other thread yet.
void start_without_pipe() {
  std::array<int, 2> ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) == 0) {
    for (const int end : ends) const UniqueFd closed(end);
  }
  const Module nothing;
  Machine machine{nothing, 0};
  libunwind.init_remote(&libunwind.cursor, libunwind.space, &machine);
  for (const int end : ends) const UniqueFd closed(end);
}

}  // namespace

bool load_unwinder() noexcept {
  // In a namespace of its own, neither libunwind's symbols nor the liblzma that it needs can take
  // the place of the program's.
  void* const library = dlmopen(LM_ID_NEWLM, isa::libunwind_name, RTLD_NOW);
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    return function != nullptr;
  };
  decltype(&unw_create_addr_space) create_space = nullptr;
  if (library == nullptr || !find(create_space, TIERWISE_SYMBOL(unw_create_addr_space)) ||
      !find(libunwind.init_remote, TIERWISE_SYMBOL(unw_init_remote)) ||
      !find(libunwind.step, TIERWISE_SYMBOL(unw_step)) ||
      !find(libunwind.get_reg, TIERWISE_SYMBOL(unw_get_reg)) ||
      !find(libunwind.search_table, TIERWISE_SYMBOL(UNW_OBJ(dwarf_search_unwind_table)))) {
    warn("cannot load libunwind: %s; install it (Debian: libunwind8), or raise ulimit -v and -n",
         dlerror());
    dlerror();  // the second call frees the message
    return false;
  }
  unw_accessors_t accessors{};
  accessors.find_proc_info = find_procedure;
  accessors.put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {};
  accessors.get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) -> int {
    return -UNW_ENOINFO;
  };
  accessors.access_mem = access_memory;
  accessors.access_reg = access_register;
  libunwind.space = create_space(&accessors, 0);
  if (libunwind.space == nullptr) {
    warn("no memory to start libunwind; raise the limit on address space");
    return false;
  }
  start_without_pipe();
  return true;
}

FrameRule find_frame_rule(const Module& module, std::uintptr_t return_address) noexcept {
  Machine machine{module, return_address - 1};
  if (libunwind.space == nullptr || !step(machine)) return {};
  const unw_word_t caller_stack = register_after_step(UNW_REG_SP);
  const unw_word_t return_slot = machine.origin_of(register_after_step(UNW_REG_IP));
  if (symbol_near(return_slot) != symbol_near(caller_stack)) return {};

  FrameRule rule{.base_offset = offset_in(caller_stack),
                 .return_address_offset = offset_in(return_slot) - offset_in(caller_stack)};
  if (symbol_near(caller_stack) == stack_pointer) {
    rule.base = FrameRule::Base::stack_pointer;
  } else if (symbol_near(caller_stack) == frame_pointer) {
    rule.base = FrameRule::Base::frame_pointer;
  } else if (symbol_near(machine.origin_of(caller_stack)) == frame_pointer) {
    rule.base = FrameRule::Base::saved_in_frame;
    rule.base_offset = offset_in(machine.origin_of(caller_stack));
  }

  const unw_word_t caller_frame = register_after_step(isa::unwind_frame_pointer);
  const unw_word_t frame_slot = machine.origin_of(caller_frame);
  if (symbol_near(frame_slot) == symbol_near(caller_stack)) {
    rule.frame_pointer = FrameRule::Saved::from_caller_stack;
    rule.frame_pointer_offset = offset_in(frame_slot) - offset_in(caller_stack);
  } else if (symbol_near(frame_slot) == frame_pointer &&
             rule.base == FrameRule::Base::saved_in_frame) {
    rule.frame_pointer = FrameRule::Saved::from_frame_pointer;
    rule.frame_pointer_offset = offset_in(frame_slot);
  } else if (caller_frame != value_of(frame_pointer)) {
    rule.frame_pointer = FrameRule::Saved::lost;
  }
  return rule;
}

}  // namespace tierwise::preload
