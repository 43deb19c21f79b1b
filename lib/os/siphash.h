/* SipHash-1-3, for tables whose keys come from outside: without the secret, nobody can choose keys
 * that collide. */
#pragma once

#include "os/base.h"

typedef struct {
    uint64_t words[2];
} hash_secret;

uint64_t siphash(const hash_secret *secret, const void *bytes, size_t size);
