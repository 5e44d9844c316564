// Functions from long to long whose first bytes each set the patcher one problem.

.macro function name
  .globl \name
  .type \name, @function
\name:
.endm
.macro end name
  .size \name, . - \name
.endm

  .data
hundred:
  .quad 100

  .text
function add_hundred  # an operand relative to the instruction
  mov hundred(%rip), %rax
  add %rdi, %rax
  ret
end add_hundred

function is_hundred_stored  # the same, with an immediate after it
  cmpq $100, hundred(%rip)
  sete %al
  movzbl %al, %eax
  ret
end is_hundred_stored

function sign_or_seven  # a short conditional branch
  test %rdi, %rdi
  js 1f
  mov $7, %eax
  ret
1:
  mov $-1, %rax
  ret
end sign_or_seven

function twice
  lea (%rdi,%rdi), %rax
  ret
end twice

function twice_plus_one  # a call
  call twice
  inc %rax
  ret
end twice_plus_one

function tail_call
  jmp twice
end tail_call
  .fill 4, 1, 0x90

function tiny_padded
  mov %edi, %eax
  ret
end tiny_padded
  .fill 5, 1, 0xcc

function tiny_crowded
  mov %edi, %eax
  ret
end tiny_crowded

function tiny_before_data
  mov %edi, %eax
  ret
end tiny_before_data
  .ascii "data"

function marked
  endbr64
  lea 3(%rdi), %rax
  ret
end marked

function count_down  # a loop whose head is among the first bytes
  xor %eax, %eax
1:
  inc %rax
  dec %rdi
  jnz 1b
  ret
end count_down

function loop_past_unknown  # the same, behind bytes that are no instruction
  xor %eax, %eax
1:
  inc %rax
  ret
  .byte 0x06
  jmp 1b
end loop_past_unknown

function short_reach  # a branch that has no long form
  mov %edi, %ecx
  jrcxz 1f
  nop
  nop
1:
  mov %rdi, %rax
  ret
end short_reach

function spin  # a loop to its own entry
1:
  dec %rdi
  jg 1b
  mov %rdi, %rax
  ret
end spin

function split.part.0
  ret
end split.part.0

  .section .note.GNU-stack, "", @progbits
