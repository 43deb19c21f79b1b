/* The ways in which runtimes tag their words. */
#ifndef TEST_ENCODINGS_H
#define TEST_ENCODINGS_H

#include <tenure.h>

typedef struct {
    const char *name;
    tn_encoding encoding;
    size_t tag_count;
    uint64_t pointer_tags[6]; /* both ends of the range are among them */
    uint64_t other_tags[2];   /* of words that are no pointers: those nearest to the range */
} value_style;

enum { VALUE_STYLES = 6 };
extern const value_style value_styles[VALUE_STYLES];

/* `choice` is any number, and picks one of the style's tags. */
tn_value box(const value_style *style, void *reference, size_t choice);
void *unbox(const value_style *style, tn_value value);

/* A word that is no pointer, yet has the bits of `address` where a pointer would. */
tn_value lookalike(const value_style *style, void *address, size_t choice);

#endif
