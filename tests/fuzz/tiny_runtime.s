# A seed with one of each thing that src/runtime/alloc looks for. A real runtime is too large to fuzz.
  .intel_syntax noprefix
  .macro begin name
  .type \name, @function
\name: .cfi_startproc
  .endm
  .macro finish
9: .fill 40, 1, 0x90
  ret
  .cfi_endproc
  .endm
  .macro gate
  cmp dword ptr [rip + level], 5
  jl 9f
  test byte ptr [rip + keywords], 1
  jz 9f
  .endm

  .data
  .balign 8
  .globl heap_methods, DotNetRuntimeInfo, GC_Initialize
heap: .quad 0x20000000
level: .quad 0
keywords: .quad 0
heap_methods:
  .rept 52
  .quad end_thread
  .endr
  .rept 20
  .quad alloc
  .endr
GC_Initialize:
DotNetRuntimeInfo: .asciz "@(#)Version 8.0.1525.0"

  .text
  begin end_thread
  mov rsi, rdi
  mov rdi, [rip + heap]
  mov rax, [rdi]
  xor edx, edx
  xor ecx, ecx
  call [rax + 42 * 8]
  mov qword ptr [rbx], 0
  finish

  begin alloc
  mov rax, [rsi]
  add rax, rdx
  mov [rsi], rax
  cmp rax, [rsi + 8]
  finish

  .irp name, new_object, new_array
  begin \name
  push rbp
  .cfi_def_cfa_offset 16
  .cfi_offset rbp, -16
  mov rbp, rsp
  .cfi_def_cfa_register rbp
  .cfi_remember_state
  mov rax, fs:[-16]
  mov [rax + 0x40], rdi
  lea rsi, [rax + 0x58]
  mov rdi, [rip + heap]
  mov rax, [rdi]
  call [rax + 52 * 8]
  .cfi_restore_state
  finish
  .endr

  begin tick_function
  gate
  mov r9, rcx
  mov rsi, rdi
  mov rax, [rip + heap]
  call [rax + 0x70]
  finish

  begin tick_inline
  cmp rbx, 102401
  jb 9f
  gate
  mov esi, r12d
  call tick_function
  finish
