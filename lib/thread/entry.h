/* The boundary between the runtime's frames and the library's.
 *
 * The library roots its references precisely, and the uninitialised slots of its frames hold stale
 * addresses that would retain dead objects. So a call that may collect enters through a stub, which
 * pushes the callee-saved registers and the arguments. A stack scan then starts at the stub's
 * frame. Without a stub it starts at the innermost frame, which is safe but less precise. */
#pragma once

#include "thread/thread.h"

/* Defines the function `name`, whose first parameter is `tn_thread *thread`. The body follows:
 *
 *     RUNTIME_ENTRY(void, tn_collect, (tn_thread *thread, tn_collection kind), (thread, kind))
 *     { ... }
 *
 * It takes at most six integer or pointer arguments. */
#define RUNTIME_ENTRY(type, name, parameters, arguments)              \
    static ALWAYS_INLINE type body_of_##name parameters;              \
    DEFINE_STUB(type, name, parameters, COUNT_ARGUMENTS arguments)    \
    {                                                                 \
        [[gnu::cleanup(leave_entry), maybe_unused]] c_stack *stack_ = \
            begin_entry(thread, GET_STUB_FRAME());                    \
        return body_of_##name arguments;                              \
    }                                                                 \
    static ALWAYS_INLINE type body_of_##name parameters

/* The outermost entry wins. Returns NULL for an inner one, and for a call that will be rejected. */
static ALWAYS_INLINE c_stack *begin_entry(tn_thread *thread, const char *stub_frame)
{
    if (!thread_is_current(thread) || thread->stack->entry_frame)
        return nullptr;
    thread->stack->entry_frame = stub_frame;
    return thread->stack;
}

static ALWAYS_INLINE void leave_entry(c_stack *const *stack)
{
    if (*stack)
        (*stack)->entry_frame = nullptr;
}

/* Go around a callback that may call the library, since the callback's frames are roots too. */
static inline const char *suspend_entry(tn_thread *thread)
{
    const char *entry_frame = thread->stack->entry_frame;
    thread->stack->entry_frame = nullptr;
    return entry_frame;
}

static inline void resume_entry(tn_thread *thread, const char *entry_frame)
{
    if (thread_is_current(thread))
        thread->stack->entry_frame = entry_frame;
}

#define COUNT_ARGUMENTS(...) SELECT_SEVENTH(__VA_ARGS__, "6", "5", "4", "3", "2", "1", "")
#define SELECT_SEVENTH(a, b, c, d, e, f, seventh, ...) seventh

// clang-format off
#if defined(__x86_64__)
#define STUB_INSTRUCTIONS(target, argument_count)                       \
    "endbr64\n"                                                         \
    ".set .Lcount, -6\n"                                                \
    ".irp register, rbx, rbp, r12, r13, r14, r15, rdi, rsi, rdx, rcx, r8, r9, r9\n" \
    "  .if .Lcount < " argument_count "\n"                              \
    "    push %\\register\n"                                            \
    "    .cfi_adjust_cfa_offset 8\n"                                    \
    "  .elseif .Lcount == " argument_count " && .Lcount % 2 == 0\n"     \
    "    push $0\n"                                                     \
    "    .cfi_adjust_cfa_offset 8\n"                                    \
    "  .endif\n"                                                        \
    "  .set .Lcount, .Lcount + 1\n"                                     \
    ".endr\n"                                                           \
    "call " target "\n"                                                 \
    "add $(8 * (6 + (" argument_count " | 1))), %rsp\n"                 \
    ".cfi_def_cfa_offset 8\n"                                           \
    "ret\n"
#elif defined(__aarch64__)
#define STUB_INSTRUCTIONS(target, argument_count)                       \
    "hint 34\n" /* bti c */                                             \
    "stp x29, x30, [sp, -208]!\n"                                       \
    ".cfi_def_cfa_offset 208\n"                                         \
    ".cfi_offset x29, -208\n"                                           \
    ".cfi_offset x30, -200\n"                                           \
    "mov x29, sp\n"                                                     \
    ".set .Lcount, -18\n"                                               \
    ".irp register, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, " \
                   "d8, d9, d10, d11, d12, d13, d14, d15, x0, x1, x2, x3, x4, x5\n" \
    "  .if .Lcount < " argument_count "\n"                              \
    "    str \\register, [sp, 8 * (20 + .Lcount)]\n"                    \
    "  .else\n"                                                         \
    "    str xzr, [sp, 8 * (20 + .Lcount)]\n"                           \
    "  .endif\n"                                                        \
    "  .set .Lcount, .Lcount + 1\n"                                     \
    ".endr\n"                                                           \
    "bl " target "\n"                                                   \
    "ldp x29, x30, [sp], 208\n"                                         \
    ".cfi_restore x29\n"                                                \
    ".cfi_restore x30\n"                                                \
    ".cfi_def_cfa_offset 0\n"                                           \
    "ret\n"
#endif

#ifdef STUB_INSTRUCTIONS
#define GET_STUB_FRAME() __builtin_dwarf_cfa()
#define DEFINE_STUB(type, name, parameters, argument_count)             \
    __asm__(".pushsection .text\n"                                      \
            ".balign 16\n"                                              \
            ".globl " #name "\n"                                        \
            ".type " #name ", %function\n"                              \
            #name ":\n"                                                 \
            ".cfi_startproc\n"                                          \
            STUB_INSTRUCTIONS("enter_" #name, argument_count)           \
            ".cfi_endproc\n"                                            \
            ".size " #name ", . - " #name "\n"                          \
            ".popsection\n");                                           \
    type enter_##name parameters;                                       \
    [[gnu::used]] type enter_##name parameters
#else
#define GET_STUB_FRAME() nullptr
#define DEFINE_STUB(type, name, parameters, argument_count) type name parameters
#endif
// clang-format on

/* Declares an entry that is not public, for a public function to tail-call once its usual case has
 * failed. That case then does not pay for the stub. */
#define INTERNAL_ENTRY [[gnu::visibility("hidden")]]
