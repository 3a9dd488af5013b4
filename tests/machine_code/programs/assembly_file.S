#define ARGUMENT %rdi
    .text
    .globl from_file
from_file:
    mov ARGUMENT, %rax
    imul %rax, %rax
    ret
    .section .note.GNU-stack, "", @progbits
