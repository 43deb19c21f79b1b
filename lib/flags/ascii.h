/* Letter case without <ctype.h>, which follows the host's locale: in Turkish, I is not i. */
#pragma once

static inline int ascii_lower(char character)
{
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

static inline bool ascii_is_letter(char character)
{
    return ascii_lower(character) >= 'a' && ascii_lower(character) <= 'z';
}

static inline bool ascii_is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* Moves `text` past `prefix` if it starts with that, in either case. */
static inline bool ascii_skip(const char **text, const char *prefix)
{
    const char *at = *text;
    for (; *prefix; at++, prefix++) {
        if (ascii_lower(*at) != ascii_lower(*prefix))
            return false;
    }
    *text = at;
    return true;
}

/* The same for the first that fits of a list, which ends with NULL. */
static inline bool ascii_skip_any(const char **text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        if (ascii_skip(text, *prefixes))
            return true;
    }
    return false;
}

static inline bool ascii_equal(const char *text, const char *other)
{
    return ascii_skip(&text, other) && *text == '\0';
}
