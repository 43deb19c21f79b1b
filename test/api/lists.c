/* Marking follows a class with one slot in a loop of its own, while the links lie under one word of
 * the bitmap. */
#include "support/encodings.h"
#include "support/fixture.h"
#include "support/random.h"

SUITE(lists);

enum { LINKS = 300, SPAN_WORDS = 64 };

/* In words, with the header. They start at every bit, end on the last, and reach over it. */
static const size_t link_sizes[] = {2, 3, 5, 31, SPAN_WORDS - 1, SPAN_WORDS, SPAN_WORDS + 1};

typedef enum { FORWARDS, BACKWARDS, SHUFFLED, ORDERS } order;
typedef enum { AT_NULL, AT_ITSELF, AT_THE_ONE_BEFORE, AT_THE_HEAD, OUTSIDE, ENDINGS } ending;

static const tn_class *link_class;
static size_t link_words;

/* The slot comes last, so that it may lie under the next word of the bitmap. */
static void open_heap_of_links(size_t words)
{
    open_heap(MOVING_FIXED_HEAP);
    link_words = words;
    size_t size = words * sizeof(void *) - TN_HEADER_SIZE;
    const tn_field slot[] = {{.name = "next", .offset = size - sizeof(void *), .kind = TN_REF}};
    link_class = define_class((tn_layout){.name = "link", .size = size, FIELDS(slot)});
}

static void **slot_of(void *link)
{
    return (void **)tn_deref(link) + link_words - 2;
}

static void *new_link(void *next)
{
    void *link = tn_new(self, link_class);
    cr_assert(link && collection_count() == 0);
    *slot_of(link) = next;
    return link;
}

static void *end_of(void *const *links, ending end)
{
    static uint64_t outside[2];
    void *const ends[] = {NULL, links[LINKS - 1], links[LINKS - 2], links[0], &outside[1]};
    return ends[end];
}

static void check_list(size_t words, order way, ending end)
{
    open_heap_of_links(words);
    random_source random = {words};
    void *links[LINKS];
    for (size_t i = 0; i < LINKS; i++) {
        if (random_below(&random, 5) == 0)
            new_link(NULL); /* A dead one, which must get no mark. */
        links[way == BACKWARDS ? LINKS - 1 - i : i] = new_link(NULL);
        if (way == SHUFFLED) {
            size_t other = i - random_below(&random, i % 4 + 1);
            void *link = links[i];
            links[i] = links[other];
            links[other] = link;
        }
    }
    for (size_t i = 0; i < LINKS; i++)
        *slot_of(links[i]) = i + 1 < LINKS ? links[i + 1] : end_of(links, end);
    void **head = keep(links[0]);

    collect_full();
    cr_assert_eq(used_bytes(), LINKS * words * sizeof(void *), "%zu words, order %d, ending %d",
                 words, (int)way, (int)end);
    for (size_t i = 0; i < LINKS; i++)
        links[i] = i ? *slot_of(links[i - 1]) : *head;
    cr_assert_eq(*slot_of(links[LINKS - 1]), end_of(links, end));
}

Test(lists, exactly_the_links_survive_whatever_their_size_order_and_end)
{
    for (size_t i = 0; i < COUNT_OF(link_sizes); i++)
        for (order way = 0; way < ORDERS; way++)
            for (ending end = 0; end < ENDINGS; end++)
                check_list(link_sizes[i], way, end);
}

Test(lists, a_neighbour_of_another_class_is_scanned_as_that_class)
{
    open_heap_of_links(2);
    void *head = NULL;
    for (size_t i = 0; i < LINKS; i++) {
        void *fork = new_node(i);
        as_node(fork)->next = head;
        as_node(fork)->other = new_mortal(i);
        head = new_link(new_link(fork));
    }
    keep(head);
    collect_full();
    cr_assert_eq(death_count(), 0);
}

Test(lists, a_tagged_slot_beside_the_link_is_followed)
{
    static const tn_field fields[] = {TN_FIELD(node, next, TN_REF),
                                      {"other", offsetof(node, other), TN_VALUE}};
    const value_style *style = &value_styles[VALUE_STYLES - 1];
    open_heap_with((tn_config){.flags = MOVING_FIXED_HEAP, .encoding = style->encoding});
    const tn_class *pair =
        define_class((tn_layout){.name = "pair", .size = sizeof(node), FIELDS(fields)});
    void *head = NULL;
    for (size_t i = 0; i < LINKS; i++) {
        void *fresh = tn_new(self, pair);
        *as_node(fresh) = (node){head, (void *)box(style, new_mortal(i), 1), i};
        head = fresh;
    }
    keep(head);
    collect_full();
    cr_assert_eq(death_count(), 0);
}

/* The list is the value of an ephemeron, so it is marked only once others wait for its links. */
Test(lists, a_link_that_is_an_awaited_key_releases_its_value)
{
    open_heap_of_links(2);
    void **ephemerons = keep(new_refs(LINKS));
    void *links[LINKS];
    for (size_t i = 0; i < LINKS; i++)
        links[i] = new_link(i ? links[i - 1] : NULL);
    for (size_t i = 0; i < LINKS; i += 3)
        set_element(*ephemerons, i, tn_ephemeron_new(self, links[i], new_mortal(i)));
    void *key = new_node(0);
    void *inner = tn_ephemeron_new(self, key, links[LINKS - 1]);
    keep(tn_ephemeron_new(self, *keep(key), inner));
    cr_assert_eq(collection_count(), 0);
    collect_full();
    cr_assert_eq(death_count(), 0);
}
