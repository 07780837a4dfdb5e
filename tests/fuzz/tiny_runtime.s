# A seed with one of each thing that the finders of sites look for. A real runtime is too large to fuzz.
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

  .irp event, ExceptionThrown_V1, GCTriggered
  .section .rodata
name_of_\event: .asciz "DotNETRuntime:\event"
  .data
  .balign 8
record_of_\event: .quad name_of_\event, 0, 0
  .text
  begin fire_\event
  mov rax, [rip + record_of_\event + 16]
  call [rax]
  finish
  .endr

  begin get_throwable
  mov rax, [rdi + 8]
  mov rax, [rax + 16]
  finish

  begin report_throw
  or edx, esi
  jz 9f
  mov rax, fs:[-16]
  lea rdi, [rax + 0x200]
  call get_throwable
  call fire_ExceptionThrown_V1
  finish

  begin sink_trigger
  call fire_GCTriggered
  finish

  begin get_sink
  finish

  begin before_collection
  lea rdi, [rip + begin_message]
  mov rsi, [rip + settings]
  mov edx, [rip + settings + 8]
  mov ecx, [rip + settings + 0x3c]
  cmp dword ptr [rip + level], 4
  jl 9f
  call get_sink
  mov rcx, [rax]
  call [rcx + 8]
  finish

  .section .rodata
begin_message: .asciz "{ =========== BEGINGC"
  .data
settings: .zero 0x50
sink_methods: .quad get_sink, sink_trigger, 0
