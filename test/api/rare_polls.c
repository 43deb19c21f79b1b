/* Programs that allocate more than an Eden between two polls. */
#include "support/fixture.h"

SUITE(rare_polls);

Test(rare_polls, old_garbage_is_collected_long_before_the_heap_reaches_its_maximum)
{
    const size_t live = 8;
    open_heap_with((tn_config){.flags = "-Xmx1g", .collect_only_at_polls = true});
    void **array = keep(new_refs(live));
    for (size_t i = 0; i < 200; i++) {
        set_element(*array, i % live, new_bytes(MIB));
        cr_assert(tn_poll(self));
        cr_assert_lt(used_bytes(), 8 * live * MIB);
    }
}

Test(rare_polls, an_array_that_leaves_no_room_for_its_header_does_not_ask_for_a_poll)
{
    open_heap_with((tn_config){.flags = "-Xmx16m", .collect_only_at_polls = true});
    cr_assert_null(tn_new_array(self, bytes_class, 16 * MIB));
    assert_error(TN_OUT_OF_MEMORY, "could never fit");
}
