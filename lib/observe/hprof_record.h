/* Writes the records of an HPROF file: big-endian numbers, strings, and the entries of the heap
 * dump, which are packed into segments.
 *
 * An object's id is its address, in either reference mode. A class's id is the address of its
 * tn_class, and a string's that of its text. So nothing needs a table. */
#pragma once

#include <endian.h>

#include "observe/file_writer.h"
#include "runtime/heap.h"

typedef uint64_t hprof_id;

typedef enum : uint8_t {
    RECORD_STRING = 0x01,
    RECORD_LOAD_CLASS = 0x02,
    RECORD_TRACE = 0x05,
    RECORD_SEGMENT = 0x1C,
    RECORD_END = 0x2C
} record_tag;

typedef enum : uint8_t {
    ENTRY_CLASS_ROOT = 0x05,
    ENTRY_CLASS = 0x20,
    ENTRY_INSTANCE = 0x21,
    ENTRY_REFERENCES = 0x22,
    ENTRY_PRIMITIVES = 0x23,
    ENTRY_ROOT = 0xFF
} entry_tag;

constexpr size_t ID_SIZE = sizeof(hprof_id);
constexpr size_t RECORD_HEADER_SIZE = 9;
constexpr uint32_t EMPTY_TRACE = 1; /* the serial number of the stack trace of every object */

/* Added to an address, these give the id of a synthetic array or name that belongs to it. */
constexpr hprof_id ELEMENTS_ID = (hprof_id)1 << 60;
constexpr hprof_id TRACED_ID = (hprof_id)2 << 60;
constexpr hprof_id RAW_BITS_ID = (hprof_id)3 << 60;
constexpr hprof_id RAW_PART_ID = (hprof_id)4 << 60;

typedef struct {
    tn_heap *heap;
    uint32_t class_serial;
    size_t segment_offset; /* where in the file the open segment starts; 0 if none is open */
    file_writer file;
} hprof_writer;

static inline hprof_id to_id(const void *address)
{
    return (uintptr_t)address;
}

static inline hprof_id load_id(const hprof_writer *out, slot_id slot)
{
    const heap_map *map = &out->heap->spaces.map;
    return to_id(get_object(map, load_reference(map, slot)));
}

/* A reference of any width is written as an id. */
static inline size_t get_dumped_size(tn_kind kind)
{
    return is_slot_kind(kind) ? ID_SIZE : get_kind_size(kind);
}

static ALWAYS_INLINE void put_number(hprof_writer *out, uint64_t number, size_t size)
{
    uint64_t big_endian = htobe64(number << 8 * (sizeof number - size));
    writer_append(&out->file, &big_endian, size);
}

static ALWAYS_INLINE void put_value(hprof_writer *out, const void *address, tn_kind kind,
                                    size_t size)
{
    if (is_slot_kind(kind)) {
        put_number(out, load_id(out, make_slot(address, to_slot_kind(kind))), ID_SIZE);
        return;
    }
    unsigned char bytes[WORD];
    for (size_t i = 0; i < size; i++)
        bytes[BYTE_ORDER == LITTLE_ENDIAN ? size - 1 - i : i] = ((const unsigned char *)address)[i];
    writer_append(&out->file, bytes, size);
}

void hprof_put_type(hprof_writer *out, tn_kind kind);

/* The caller then writes exactly `size` or `body_size` bytes. */
void hprof_start_record(hprof_writer *out, record_tag tag, size_t size);
void hprof_start_entry(hprof_writer *out, entry_tag tag, hprof_id id, size_t body_size);

/* Writes a string record whose text is the concatenation of `before`, `text` and `after`. */
void hprof_write_string(hprof_writer *out, hprof_id id, const char *before, const char *text,
                        const char *after);
