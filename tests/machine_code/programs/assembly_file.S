#define ARGUMENT %rdi
    .text
    .globl from_file
from_file:
    mov ARGUMENT, %rax
    imul %rax, %rax
    ret
    
    .globl by_table
by_table:
    lea .Ltable(%rip), %rax
    movslq (%rax,%rdi,4), %rdx
    add %rdx, %rax
    jmp *%rax
.Lfirst:
    mov $10, %eax
    ret
.Lsecond:
    mov $20, %eax
    ret

    .globl nameless
nameless:
    lea .Lnameless(%rip), %rax
    ret
.Lnameless:
    mov $30, %eax
    ret

    .globl greet
greet:
    mov %rdi, %rdx
    lea .Lformat(%rip), %rdi
    mov $40, %esi
    xor %eax, %eax
    jmp *%rdx

    .data
.Ltable:
    .long .Lfirst - .Ltable, .Lsecond - .Ltable
.Lformat:
    .string "%d\n"
    .section .note.GNU-stack, "", @progbits
