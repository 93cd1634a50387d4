// The loops of kernels.h. Except for calls and locked accesses, each instruction is one operation.
#include <sys/syscall.h>

#include "kernel-bench/samplers/kernels.h"

#define CURSOR %r14
#define OFFSET %r12
#define SLOT_SIZE %rbx
#define MASK %rbp
#define ITERATIONS %r13
#define FILLER %r15
#define INDEX %rdx

// Samples are decoded from the start of their function, which only its unwind entry shows.
.macro begin name
  .text
  .p2align 6
  .type \name, @function
\name:
  .cfi_startproc
  .irp register, rbx, rbp, r12, r13, r14, r15
  push %\register
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset \register, 0
  .endr
  mov %rdi, CURSOR
  mov 0(CURSOR), %r8
  mov 8(CURSOR), %r9
  mov 16(CURSOR), %r10
  mov 24(CURSOR), %r11
  mov 32(CURSOR), OFFSET
  mov 40(CURSOR), SLOT_SIZE
  mov 48(CURSOR), MASK
  mov 56(CURSOR), ITERATIONS
  mov OFFSET, INDEX
.endm

.macro end name
  mov OFFSET, 32(CURSOR)
  .irp register, r15, r14, r13, r12, rbp, rbx
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
  ret
  .cfi_endproc
  .size \name, . - \name
.endm

.macro listing name
  .pushsection .data.rel.ro, "aw"
  .p2align 3
\name:
  .popsection
  .set is_listed, 1
.endm

// An instruction, whose address joins the listing if one is being made.
.set is_listed, 0
.macro op instruction:vararg
  .if is_listed
  .pushsection .data.rel.ro, "aw"
  .quad 9f
  .popsection
  .endif
9: \instruction
.endm

.macro next_slot  // 3 instructions
  op imul $TIERWISE_WALK_MULTIPLIER, OFFSET, OFFSET
  op add SLOT_SIZE, OFFSET
  op and MASK, OFFSET
.endm

.macro load object  // 5 instructions
  op mov (\object, INDEX), %rax
  next_slot
  op lea (OFFSET, %rax), INDEX
.endm

.macro fill count
  .rept \count
  op add SLOT_SIZE, FILLER
  .endr
.endm

// 3 instructions. The middle one keeps the others from fusing into one operation.
.macro repeat_from start
  op dec ITERATIONS
  op lea 1(FILLER), FILLER
  op jnz \start
.endm

.irp length, 20, 40, 60, 80, 100
begin one_load_in_\length
1:
  load %r8
  fill (\length-8)
  repeat_from 1b
end one_load_in_\length
.endr

begin system_calls
1:
  load %r8
  mov $SYS_rt_sigprocmask, %eax  // blocks the empty set of signals that it reads from the slot
  xor %edi, %edi
  lea (%r8, OFFSET), %rsi
  xor %edx, %edx
  mov $8, %r10d
  syscall
  next_slot
  mov OFFSET, INDEX
  sub $1, ITERATIONS
  mov ITERATIONS, %rax
  jnz 1b
end system_calls

just_return:
  .cfi_startproc
  ret
  .cfi_endproc

begin mixture
1:
  call just_return
  lock addl $1, (%r8)
  lock addl $1, (%r8)
  mov (%r8), %eax
  test ITERATIONS, ITERATIONS
  jz 2f
  repeat_from 1b
2:
end mixture

begin exchange
  xor %ecx, %ecx
  xor %edx, %edx
1:
  mov %r9, %rax
  xchg %rax, (%r8)
  cmp %r9, %rax
  setne %dl
  add %rdx, %rcx
  repeat_from 1b
  add %rcx, 64(CURSOR)
end exchange

listing four_loads_listing
begin four_loads
1:
  .irp object, r8, r9, r10, r11
  load %\object
  fill (TIERWISE_LOAD_SPACING-5)
  .endr
  repeat_from 1b
end four_loads

listing chase_listing
begin chase
  lea (%r8, OFFSET), %rax
1:
  .rept 4
  op mov (%rax), %rax
  fill (TIERWISE_LOAD_SPACING-1)
  .endr
  repeat_from 1b
  sub %r8, %rax
  mov %rax, OFFSET
end chase

  .section .data.rel.ro, "aw"
  .globl tierwise_kernels
tierwise_kernels:
  .quad 1f
1:
  .quad one_load_in_20, one_load_in_40, one_load_in_60, one_load_in_80, one_load_in_100
  .quad four_loads, chase, system_calls, mixture, exchange, four_loads_listing, chase_listing

  .section .note.GNU-stack, "", @progbits
