#include "observe/hprof_record.h"

void hprof_put_type(hprof_writer *out, tn_kind kind)
{
    static const uint8_t type_codes[] = {[TN_REF] = 2, [TN_VALUE] = 2, [TN_I8] = 8,
                                         [TN_I16] = 9, [TN_I32] = 10,  [TN_I64] = 11,
                                         [TN_F32] = 6, [TN_F64] = 7,   [TN_REF32] = 2};
    put_number(out, type_codes[kind], 1);
}

void hprof_start_record(hprof_writer *out, record_tag tag, size_t size)
{
    put_number(out, tag, 1);
    put_number(out, 0, 4);
    put_number(out, size, 4);
    out->segment_offset = 0;
}

/* A segment grows for as long as all of it is in the buffer, so the file needs no seek. */
void hprof_start_entry(hprof_writer *out, entry_tag tag, hprof_id id, size_t body_size)
{
    file_writer *file = &out->file;
    size_t size = 1 + ID_SIZE + body_size;
    if (out->segment_offset == file->flushed && out->segment_offset &&
        file->used + size <= sizeof file->bytes) {
        uint32_t length = htobe32((uint32_t)(file->used + size - RECORD_HEADER_SIZE));
        memcpy(file->bytes + RECORD_HEADER_SIZE - sizeof length, &length, sizeof length);
    } else {
        writer_flush(file);
        hprof_start_record(out, RECORD_SEGMENT, size);
        out->segment_offset = file->flushed;
    }
    put_number(out, tag, 1);
    put_number(out, id, ID_SIZE);
}

void hprof_write_string(hprof_writer *out, hprof_id id, const char *before, const char *text,
                        const char *after)
{
    hprof_start_record(out, RECORD_STRING, ID_SIZE + strlen(before) + strlen(text) + strlen(after));
    put_number(out, id, ID_SIZE);
    writer_append(&out->file, before, strlen(before));
    writer_append(&out->file, text, strlen(text));
    writer_append(&out->file, after, strlen(after));
}
