#include "os/symbols.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/base.h"

typedef struct {
    char path[PATH_MAX];
    size_t offset;
} file_position;

/* A line is "start-end permissions offset device inode path". */
static bool parse_mapping(const char *line, uintptr_t address, file_position *position)
{
    char *rest;
    uintptr_t start = strtoumax(line, &rest, 16), end = strtoumax(rest + 1, &rest, 16);
    const char *path = strchr(rest, '/');
    if (address < start || address >= end || !path)
        return false;
    position->offset = strtoumax(strchrnul(rest + 1, ' '), nullptr, 16) + (address - start);
    snprintf(position->path, sizeof position->path, "%s", path);
    return true;
}

/* Uses no stream, since fopen() takes the lock on the list of streams. */
static bool find_file_position(uintptr_t address, file_position *position)
{
    int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (maps < 0)
        return false;
    char buffer[PATH_MAX + 256];
    size_t used = 0;
    bool found = false;
    for (ssize_t count; !found && (count = read(maps, buffer + used, sizeof buffer - used)) > 0;) {
        char *line = buffer, *end = buffer + used + count;
        for (char *newline; !found && (newline = memchr(line, '\n', (size_t)(end - line)));
             line = newline + 1) {
            *newline = '\0';
            found = parse_mapping(line, address, position);
        }
        used = (size_t)(end - line);
        memmove(buffer, line, used);
    }
    close(maps);
    return found;
}

typedef struct {
    const char *bytes;
    size_t size;
} elf_image;

/* The table of `count` entries at `offset`; NULL unless it is aligned and inside the file. */
static const void *get_table(elf_image image, size_t offset, size_t count, size_t entry_size)
{
    bool is_valid = offset <= image.size && count <= (image.size - offset) / entry_size &&
                    offset % MIN(entry_size, alignof(Elf64_Addr)) == 0;
    return is_valid ? image.bytes + offset : nullptr;
}

static Elf64_Addr get_link_address(elf_image image, const Elf64_Ehdr *elf, size_t offset)
{
    const Elf64_Phdr *segments = get_table(image, elf->e_phoff, elf->e_phnum, sizeof *segments);
    for (size_t i = 0; segments && i < elf->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD && offset - segments[i].p_offset < segments[i].p_filesz)
            return segments[i].p_vaddr + (offset - segments[i].p_offset);
    return offset;
}

static bool find_function(elf_image image, const Elf64_Ehdr *elf, Elf64_Addr address, char *name,
                          size_t capacity)
{
    const Elf64_Shdr *sections = get_table(image, elf->e_shoff, elf->e_shnum, sizeof *sections);
    for (size_t i = 0; sections && i < elf->e_shnum; i++) {
        const Elf64_Shdr *table = &sections[i];
        if ((table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM) ||
            table->sh_link >= elf->e_shnum)
            continue;
        size_t count = table->sh_size / sizeof(Elf64_Sym),
               names_size = sections[table->sh_link].sh_size;
        const Elf64_Sym *symbols = get_table(image, table->sh_offset, count, sizeof *symbols);
        const char *names = get_table(image, sections[table->sh_link].sh_offset, names_size, 1);
        for (size_t j = 0; symbols && names && j < count; j++) {
            const Elf64_Sym *symbol = &symbols[j];
            if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
                address - symbol->st_value >= symbol->st_size || symbol->st_name >= names_size)
                continue;
            snprintf(name, capacity, "%.*s", (int)MIN(names_size - symbol->st_name, capacity),
                     names + symbol->st_name);
            name[strcspn(name, ".")] = '\0'; /* the suffix of a clone: "scan.isra.0" */
            return name[0] != '\0';
        }
    }
    return false;
}

/* The size is 0 on failure. */
static elf_image map_file(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return (elf_image){};
    struct stat status;
    size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = size ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : MAP_FAILED;
    close(descriptor);
    return bytes == MAP_FAILED ? (elf_image){} : (elf_image){bytes, size};
}

void symbolize_frame(const void *return_address, char *name, size_t capacity)
{
    /* A call that does not return may be the last instruction of its function. */
    file_position call;
    if (capacity == 0 || !find_file_position((uintptr_t)return_address - 1, &call)) {
        snprintf(name, capacity, "%p", return_address);
        return;
    }
    elf_image image = map_file(call.path);
    const Elf64_Ehdr *elf = get_table(image, 0, 1, sizeof *elf);
    bool is_elf = elf && memcmp(elf->e_ident, ELFMAG, SELFMAG) == 0;
    Elf64_Addr address = is_elf ? get_link_address(image, elf, call.offset) : call.offset;
    if (!is_elf || !find_function(image, elf, address, name, capacity))
        snprintf(name, capacity, "%s+%#" PRIx64, basename(call.path), address + 1);
    if (image.size)
        munmap((void *)image.bytes, image.size);
}

void get_executable_path(char *path, size_t capacity)
{
    ssize_t length = readlink("/proc/self/exe", path, capacity - 1);
    path[MAX(length, 0)] = '\0';
}
