/* A heap with a few plain classes, for tests of the public interface.
 *
 * Criterion gives each test a process of its own, so the fixture lives in globals. Every file is
 * built in both reference modes: keep references as void *, and reach their bytes through as_*().
 * A helper fails the test when the library fails. */
#ifndef TEST_FIXTURE_H
#define TEST_FIXTURE_H

#include <criterion/criterion.h>
#include <tenure.h>

/* One timeout for all, since Criterion cancels a running test's when a shorter one starts. */
#define SUITE(name) TestSuite(name, .timeout = 120, .fini = close_heap)

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* A layout's `fields` and `field_count`, from an array of tn_field. */
#define FIELDS(array) .fields = (array), .field_count = COUNT_OF(array)

#define USES_HANDLES (TN_COMPILED_MODE == TN_HANDLE_REFERENCES)

typedef struct {
    void *next, *other;
    size_t id;
} node;

typedef struct {
    size_t length;
    void *at[];
} ref_array;

typedef struct {
    size_t length;
    tn_value at[];
} value_array;

typedef struct {
    size_t length;
    uint8_t at[];
} byte_array;

extern tn_heap *the_heap;
extern _Thread_local tn_thread *self; /* the calling thread, as attached to the_heap */

/* values_class exists only in a heap that has an encoding. */
extern const tn_class *node_class, *refs_class, *values_class, *bytes_class;
extern const tn_class *mortal_class; /* a subclass of node whose destructor counts deaths */

/* The flags that select each sizing policy. */
enum { POLICIES = 2 };
extern const char *const policies[POLICIES];

/* ---- The heap ---- */

/* Flags under which each collection moves all that it can and is verified, yet none is forced. */
#define MOVING_HEAP "-Xmx32m -XX:+StressGC -XX:StressInterval=100000000 -XX:+VerifyAfterGC"
#define MOVING_FIXED_HEAP MOVING_HEAP " -Xmn8m"

/* Closes the heap that is open, creates another and attaches to it. TENURE_OPTIONS is ignored. */
__attribute__((format(printf, 1, 2))) void open_heap(const char *flags, ...);
void open_heap_with(tn_config config);

/* Runs after every test. Does nothing if no heap is open. */
void close_heap(void);

const tn_class *define_class(tn_layout layout);
const tn_class *define_array_class(const char *name, tn_kind element);

void collect_young(void);
void collect_full(void);

/* Collects the young generation until the object in `*root` is old. */
void make_old(void *const *root);

/* Allocates `bytes` of small objects and keeps none. */
void make_garbage(size_t bytes);

/* Chains arrays of `length` references, through their first, onto `*root` until an allocation
 * fails. Returns how many there was room for. */
size_t fill_heap(void **root, size_t length);

tn_stats heap_stats(void);
size_t used_bytes(void);  /* of objects, in all spaces */
size_t death_count(void); /* of mortals, since the heap was opened */
uint64_t collection_count(void);

/* The event of collection `number`, which must be one of the latest 64. */
const tn_event *event_of(uint64_t number);
const tn_event *last_event(void);

void assert_heap_is_sound(void);

/* Asserts this thread's last error: its status, and that its message contains `text`. */
void assert_error(tn_status status, const char *text);

/* ---- Objects ---- */

void *new_node(size_t id);
void *new_mortal(size_t id);
void *new_refs(size_t length);
void *new_values(size_t length);
void *new_bytes(size_t length);

/* Roots `reference` until the heap closes. */
void **keep(void *reference);

tn_object_info inspect(void *reference);
bool is_old(void *reference);

node *as_node(void *reference);
ref_array *as_refs(void *reference);
value_array *as_values(void *reference);
byte_array *as_bytes(void *reference);

size_t id_of(void *reference);
void set_next(void *owner, void *reference);
void set_element(void *array, size_t index, void *reference);

/* Stores a new node in the array that `root` holds, reading the root after the allocation. */
void put_node(void *const *root, size_t index, size_t id);

/* A rooted array of `length` nodes, each with its index for an id. */
void **keep_nodes(size_t length);

/* A rooted array of `count` byte arrays, whose pages have all been written. */
void **keep_filled_arrays(size_t count, size_t length);

/* Asserts that every element that is not NULL is such a node, and returns their number. */
size_t count_nodes(void *array);

/* Nodes with the ids length - 1 down to 0, linked by `next`. */
void *new_list(size_t length);
void assert_list(void *head, size_t length);

#endif
