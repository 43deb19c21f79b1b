#include "os/siphash.h"

#include <endian.h>
#include <string.h>

typedef struct {
    uint64_t a, b, c, d;
} sip_state;

static inline uint64_t rotate(uint64_t word, unsigned bits)
{
    return word << bits | word >> (64 - bits);
}

static ALWAYS_INLINE void mix(sip_state *state)
{
    state->a += state->b;
    state->c += state->d;
    state->b = rotate(state->b, 13) ^ state->a;
    state->d = rotate(state->d, 16) ^ state->c;
    state->a = rotate(state->a, 32) + state->d;
    state->c += state->b;
    state->b = rotate(state->b, 17) ^ state->c;
    state->d = rotate(state->d, 21) ^ state->a;
    state->c = rotate(state->c, 32);
}

static ALWAYS_INLINE void absorb(sip_state *state, uint64_t word)
{
    state->d ^= word;
    mix(state);
    state->a ^= word;
}

uint64_t siphash(const hash_secret *secret, const void *bytes, size_t size)
{
    const uint8_t *input = bytes;
    sip_state state = {
        secret->words[0] ^ 0x736F6D6570736575U, secret->words[1] ^ 0x646F72616E646F6DU,
        secret->words[0] ^ 0x6C7967656E657261U, secret->words[1] ^ 0x7465646279746573U};
    size_t done = 0;
    for (uint64_t word = 0; size - done >= sizeof word; done += sizeof word) {
        memcpy(&word, input + done, sizeof word);
        absorb(&state, le64toh(word));
    }
    uint64_t last = (uint64_t)size << 56;
    for (unsigned shift = 0; done < size; done++, shift += 8)
        last |= (uint64_t)input[done] << shift;
    absorb(&state, last);
    state.c ^= 0xFF;
    mix(&state);
    mix(&state);
    mix(&state);
    return state.a ^ state.b ^ state.c ^ state.d;
}
