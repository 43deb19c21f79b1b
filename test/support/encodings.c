#include "encodings.h"

#define ALL UINT64_MAX
#define TOP(bits) ((uint64_t)(bits) << 44)

const value_style value_styles[VALUE_STYLES] = {
    {"low bit 1 is an integer", {1, 0, 0, ALL}, 1, {0}, {1, 1}},
    {"low 3 bits 0 is a pointer", {7, 0, 0, ALL}, 1, {0}, {1, 4}},
    {"low 3 bits 1 is a pointer", {7, 1, 1, ALL << 3}, 1, {1}, {0, 2}},
    {"six pointer tags", {3, 1, 3, ALL << 3}, 6, {1, 2, 3, 5, 6, 7}, {0, 4}},
    {"NaN boxing",
     {TOP(0xFFFC0), TOP(0xFFFC0), TOP(0xFFFC0), ALL >> 14},
     1,
     {TOP(0xFFFC0)},
     {0, TOP(0x7FFC0)}},
    {"NaN boxing with a type",
     {TOP(0xFFFF8), TOP(0xFFF98), TOP(0xFFFF0), ALL >> 17},
     3,
     {TOP(0xFFF98), TOP(0xFFFC0), TOP(0xFFFF0)},
     {TOP(0xFFF90), TOP(0xFFFF8)}},
};

tn_value box(const value_style *style, void *reference, size_t choice)
{
    return (uintptr_t)reference | style->pointer_tags[choice % style->tag_count];
}

void *unbox(const value_style *style, tn_value value)
{
    return (void *)(uintptr_t)(value & style->encoding.address_mask);
}

tn_value lookalike(const value_style *style, void *address, size_t choice)
{
    return (uintptr_t)address | style->other_tags[choice % 2];
}
