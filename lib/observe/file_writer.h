/* Buffered output to a file descriptor. After a write error, further output is discarded. */
#pragma once

#include <string.h>

#include "os/base.h"
#include "os/files.h"

typedef struct {
    int descriptor;
    int errnum;     /* an errno value */
    size_t flushed; /* bytes */
    size_t used;
    unsigned char bytes[128 * KIB];
} file_writer;

static inline void writer_flush(file_writer *writer)
{
    if (!writer->errnum)
        writer->errnum = file_write(writer->descriptor, writer->bytes, writer->used);
    writer->flushed += writer->used;
    writer->used = 0;
}

static inline void writer_append(file_writer *writer, const void *bytes, size_t size)
{
    const char *remaining = bytes;
    for (size_t available; size > (available = sizeof writer->bytes - writer->used);
         remaining += available, size -= available) {
        memcpy(writer->bytes + writer->used, remaining, available);
        writer->used += available;
        writer_flush(writer);
    }
    memcpy(writer->bytes + writer->used, remaining, size);
    writer->used += size;
}
