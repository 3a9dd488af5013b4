# Moves the `struct state` of processor.c into the registers, and back. A case is what comes between.
.section .note.GNU-stack, "", @progbits
.text

.macro begin name
.type \name, @function
\name:
    push %rbx
    call load
.endm

.macro end name, depth
    call store\depth
    pop %rbx
    ret
.size \name, . - \name
.endm

load:
    mov %rdi, %r11
    lea 224(%r11), %r10
    mov $8, %r9d
    .irp number, 0, 1, 2
    movdqu 64 + 16 * \number(%r11), %xmm\number
    fldt 112 + 16 * \number(%r11)
    .endr
    pushq 56(%r11)
    popfq
    offset = 0
    .irp register, rax, rcx, rdx, rbx, rsi, rdi, r8
    mov offset(%r11), %\register
    offset = offset + 8
    .endr
    ret

store4:
    fstpt 160(%r11)
store3:
    fstpt 144(%r11)
store2:
    fstpt 128(%r11)
store1:
    fstpt 112(%r11)
    pushfq
    popq 56(%r11)
    .irp number, 0, 1, 2
    movdqu %xmm\number, 64 + 16 * \number(%r11)
    .endr
    offset = 0
    .irp register, rax, rcx, rdx, rbx, rsi, rdi, r8
    mov %\register, offset(%r11)
    offset = offset + 8
    .endr
    ret
