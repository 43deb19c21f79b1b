/* Gathers the library's code into one range, for backtrace.c. */
SECTIONS {
    .text : {
        library_code_start = .;
        *(.text.unlikely .text.unlikely.*)
        *(.text .text.*)
        library_code_end = .;
    }
}
