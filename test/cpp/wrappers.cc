// <tenure.hpp>. Valid as C++11, and compiled with every warning an error.
#include <list>
#include <pthread.h>
#include <string>
#include <thread>

#include <criterion/criterion.h>
#include <tenure.hpp>

namespace
{

using tenure::ref;
using tenure::root;

// Collects at every allocation, moves all that can move, and verifies the heap.
const char *const STRESS = "-XX:StressInterval=1 -XX:ParallelGCThreads=1 -Xmx8m";

tn_config make_config(const char *flags, bool scan_stacks = false)
{
    tn_config config = tn_config();
    config.flags = flags;
    config.ignore_environment = true;
    config.scan_stacks = scan_stacks;
    config.encoding = {1, 0, 0, UINT64_MAX};
    return config;
}

struct fixture {
    explicit fixture(const char *flags = STRESS, bool scan_stacks = false)
        : heap(make_config(flags, scan_stacks)), thread(heap)
    {
    }
    void collect() const { tn_collect(thread, TN_COLLECT_FULL); }
    tenure::heap heap;
    tenure::attachment thread;
};

template <class Function> tn_status get_thrown_status(Function function)
{
    try {
        function();
    } catch (const tenure::error &error) {
        return error.get_status();
    }
    return TN_OK;
}

struct node {
    ref<node> next;
    long number;
};

tenure::class_ref<node> define_node(tn_thread *thread)
{
    return tenure::define_class<node>(thread, "node",
                                      {{"next", &node::next}, {"number", &node::number}});
}

int live_count;

// Has a destructor, and is not relocatable: both members may point into themselves.
struct named {
    named(std::string initial_name, bool should_throw) : name(std::move(initial_name)), items(1, 7)
    {
        if (should_throw)
            throw std::invalid_argument(name);
        live_count++;
    }
    ~named() { live_count--; }
    std::string name;
    std::list<int> items;
};

// Has a destructor, and is declared relocatable below.
struct container {
    container() { live_count++; }
    ~container() { live_count--; }
    void gc_trace(tn_visitor *visitor)
    {
        for (ref<node> &item : items)
            tn_visit(visitor, &item);
    }
    std::vector<ref<node>> items;
};

} // namespace

namespace tenure
{
template <> struct is_relocatable<container> : std::true_type {
};
} // namespace tenure

TestSuite(cpp, .timeout = 120);

Test(cpp, failures_throw_the_status_and_message)
{
    try {
        tenure::heap heap(make_config("-Xmz1m"));
        cr_assert_fail("-Xmz1m was accepted");
    } catch (const tenure::error &error) {
        cr_assert_eq(error.get_status(), TN_BAD_FLAG);
        cr_assert_not_null(std::strstr(error.what(), "-Xmz1m"));
    }
    cr_assert_eq(get_thrown_status([] { tenure::attachment thread(nullptr); }), TN_BAD_ARGUMENT);

    fixture f("-Xmx4m");
    auto bytes_class = tenure::define_array_class<char>(f.thread, "bytes");
    cr_assert_eq(get_thrown_status([&] { tenure::make_array(f.thread, bytes_class, 1 << 30); }),
                 TN_OUT_OF_MEMORY);
    cr_assert_eq(get_thrown_status([&] {
                     tenure::define_class<node>(f.thread, "overlapping",
                                                {{"a", &node::next}, {"b", &node::next}});
                 }),
                 TN_BAD_ARGUMENT);
    cr_assert_eq(tenure::make_array(f.thread, bytes_class, 5)->size(), 5U);
}

Test(cpp, a_moved_heap_is_destroyed_once_by_its_last_owner)
{
    std::unique_ptr<tenure::heap> last_owner;
    {
        tenure::heap first_owner(make_config(""));
        tenure::attachment thread(first_owner);
        tenure::make(thread, tenure::define_class<container>(thread, "container"));
        last_owner.reset(new tenure::heap(std::move(first_owner)));
    }
    cr_assert_eq(live_count, 1);
    last_owner.reset();
    cr_assert_eq(live_count, 0);
}

Test(cpp, make_keeps_its_arguments_valid_across_a_collection)
{
    fixture f;
    auto node_class = define_node(f.thread);
    ref<node> list = tenure::make(f.thread, node_class, nullptr, 42L);
    for (int i = 0; i < 20; i++) // A bare ref, and a number inside an object that then moves.
        list = tenure::make(f.thread, node_class, list, list->number);
    int length = 0;
    for (; list; list = list->next, length++)
        cr_assert_eq(list->number, 42);
    cr_assert_eq(length, 21);
}

Test(cpp, stores_apply_the_barrier)
{
    struct holder {
        ref<node> pair[2];
        ref<node> single;
        tn_value value;
    };
    fixture f("-XX:StressInterval=1 -XX:MaxTenuringThreshold=0 -XX:ParallelGCThreads=1 -Xmx8m");
    auto node_class = define_node(f.thread);
    auto holder_class = tenure::define_class<holder>(f.thread, "holder",
                                                     {{"pair", &holder::pair},
                                                      {"single", &holder::single},
                                                      {"value", &holder::value, TN_VALUE}});
    auto array_class = tenure::define_array_class<ref<node>>(f.thread, "nodes");
    root<holder> owner(f.thread, tenure::make(f.thread, holder_class));
    root<tenure::array<ref<node>>> nodes(f.thread, tenure::make_array(f.thread, array_class, 3));
    auto make_node = [&](long number) {
        return tenure::make(f.thread, node_class, nullptr, number);
    };

    tenure::store(f.thread, owner, &holder::single, make_node(1));
    tenure::store_element(f.thread, nodes, 2, make_node(2));
    ref<node> young = make_node(3);
    tenure::store(f.thread, owner, owner->pair[1], young);
    tenure::store(f.thread, owner, &holder::value, reinterpret_cast<tn_value>(make_node(4).get()));
    tenure::value_root tagged(f.thread, reinterpret_cast<tn_value>(make_node(5).get()));
    tn_collect(f.thread, TN_COLLECT_YOUNG);
    f.collect();

    cr_assert_eq(owner->single->number, 1);
    cr_assert((*nodes)[0] == nullptr && (*nodes)[2]->number == 2);
    cr_assert_eq(owner->pair[1]->number, 3);
    cr_assert_eq(ref<node>(reinterpret_cast<void *>(owner->value))->number, 4);
    cr_assert_eq(ref<node>(reinterpret_cast<void *>(tn_value(tagged)))->number, 5);
}

namespace
{
struct shape {
    virtual long get_area() const = 0;
    ref<node> width;
};
struct colored {
    ref<node> color;
};
struct rectangle : shape, colored {
    long get_area() const override { return width->number * height->number; }
    ref<node> height;
};
} // namespace

Test(cpp, classes_with_vtables_and_several_bases_move_with_their_fields)
{
    fixture f;
    auto node_class = define_node(f.thread);
    auto shape_class = tenure::define_class<shape>(f.thread, "shape", {{"width", &shape::width}});
    auto rectangle_class = tenure::define_class<rectangle>(
        f.thread, "rectangle", shape_class,
        {{"color", &rectangle::color}, {"height", &rectangle::height}});
    root<rectangle> derived(f.thread, tenure::make(f.thread, rectangle_class));
    const rectangle *first_address = &*derived;
    root<shape> base(f.thread, derived);
    tenure::store(f.thread, derived, &shape::width, tenure::make(f.thread, node_class, nullptr, 6));
    cr_assert_neq(&*derived, first_address);
    tenure::store(f.thread, derived, &rectangle::height,
                  tenure::make(f.thread, node_class, nullptr, 7));
    tenure::store(f.thread, derived, &colored::color,
                  tenure::make(f.thread, node_class, nullptr, 8));
    f.collect();

    cr_assert_eq(base->get_area(), 42);
    cr_assert_eq(derived->color->number, 8);
    cr_assert(tn_class_is_a(rectangle_class, shape_class));
    cr_assert_eq(get_thrown_status([&] {
                     ref<colored> interior = derived;
                     (void)interior;
                 }),
                 TN_BAD_ARGUMENT);
}

Test(cpp, an_object_that_is_not_relocatable_never_moves)
{
    fixture f;
    auto named_class = tenure::define_class<named>(f.thread, "named");
    tenure::make(f.thread, named_class, "garbage", false);
    root<named> object(f.thread, tenure::make(f.thread, named_class, "short", false));
    const named *address = &*object;
    tn_collect(f.thread, TN_COLLECT_YOUNG);
    f.collect();
    cr_assert_eq(&*object, address);
    cr_assert(object->name == "short" && object->items.back() == 7);
    cr_assert_eq(live_count, 1);
}

Test(cpp, a_relocatable_object_moves_and_is_traced_and_destroyed)
{
    fixture f;
    auto node_class = define_node(f.thread);
    root<container> owner(
        f.thread, tenure::make(f.thread, tenure::define_class<container>(f.thread, "container")));
    const container *first_address = &*owner;
    for (long i = 0; i < 5; i++) {
        ref<node> item = tenure::make(f.thread, node_class, nullptr, i);
        cr_assert(i > 0 || &*owner != first_address);
        owner->items.emplace_back();
        tenure::store(f.thread, owner, owner->items.back(), item);
    }
    f.collect();
    for (size_t i = 0; i < 5; i++)
        cr_assert_eq(owner->items[i]->number, static_cast<long>(i));
    owner = nullptr;
    f.collect();
    cr_assert_eq(live_count, 0);
}

Test(cpp, gc_moved_repairs_a_pointer_into_the_object)
{
    struct scanner {
        scanner() : text{'a', 'b', 'c'}, cursor(text + 1) {}
        void gc_moved(uintptr_t old_address)
        {
            cursor = reinterpret_cast<char *>(this) +
                     (reinterpret_cast<uintptr_t>(cursor) - old_address);
        }
        char text[3];
        char *cursor;
    };
    fixture f;
    root<scanner> object(
        f.thread, tenure::make(f.thread, tenure::define_class<scanner>(f.thread, "scanner")));
    const scanner *first_address = &*object;
    tn_collect(f.thread, TN_COLLECT_YOUNG);
    cr_assert_neq(&*object, first_address);
    cr_assert_eq(object->cursor, object->text + 1);
}

Test(cpp, an_object_whose_constructor_threw_is_not_destroyed)
{
    fixture f;
    auto named_class = tenure::define_class<named>(f.thread, "named");
    cr_assert_throw(tenure::make(f.thread, named_class, std::string(100, 'x'), true),
                    std::invalid_argument);
    f.collect();
    cr_assert_eq(live_count, 0);
}

Test(cpp, an_exception_releases_roots_globals_and_pins)
{
    fixture f;
    auto container_class = tenure::define_class<container>(f.thread, "container");
    int live_count_at_throw = 0;
    try {
        root<container> local(f.thread, tenure::make(f.thread, container_class));
        std::vector<tenure::global<container>> globals;
        for (int i = 0; i < 3; i++)
            globals.emplace_back(f.thread, tenure::make(f.thread, container_class));
        tenure::pin<container> pinned(f.thread, tenure::make(f.thread, container_class));
        const container *address = &*pinned.get();
        f.collect();
        cr_assert(&*pinned.get() == address && globals[0]->items.empty());
        live_count_at_throw = live_count;
        throw 1;
    } catch (int) {
        f.collect();
    }
    cr_assert_eq(live_count_at_throw, 5);
    cr_assert_eq(live_count, 0);
}

Test(cpp, run_blocked_lets_another_thread_collect_and_rethrows)
{
    for (bool scan_stacks : {false, true}) {
        fixture f("", scan_stacks);
        auto collect_and_throw = [&] {
            std::thread([&] { tn_collect(tenure::attachment(f.heap), TN_COLLECT_FULL); }).join();
            throw std::invalid_argument("thrown while blocked");
        };
        cr_assert_throw(tenure::run_blocked(f.thread, collect_and_throw), std::invalid_argument);
        cr_assert(tn_heap_verify(f.thread));
        auto block_twice = [&] {
            tenure::run_blocked(f.thread, [&] { tenure::run_blocked(f.thread, [] {}); });
        };
        cr_assert_eq(get_thrown_status(block_twice), TN_BAD_STATE);
    }
}

Test(cpp, blocked_scope_lets_another_thread_collect_and_ends_at_an_exception)
{
    fixture f;
    try {
        tenure::blocked_scope blocked(f.thread);
        std::thread([&] { tn_collect(tenure::attachment(f.heap), TN_COLLECT_FULL); }).join();
        throw 1;
    } catch (int) {
        cr_assert(tn_heap_verify(f.thread));
    }
    fixture scanned("", true);
    cr_assert_eq(get_thrown_status([&] { tenure::blocked_scope blocked(scanned.thread); }),
                 TN_BAD_STATE);
}

Test(cpp, a_thread_can_exit_from_run_blocked)
{
    fixture f;
    auto container_class = tenure::define_class<container>(f.thread, "container");
    tenure::run_blocked(f.thread, [&] {
        std::thread([&] {
            tenure::attachment thread(f.heap);
            tenure::pin<container> pinned(thread, tenure::make(thread, container_class));
            tenure::run_blocked(thread, [] { pthread_exit(nullptr); });
        }).join();
    });
    f.collect();
    cr_assert_eq(live_count, 0);
}

Test(cpp, an_over_aligned_class_stays_aligned)
{
    struct alignas(64) vector_register {
        ref<vector_register> next;
    };
    fixture f;
    auto register_class = tenure::define_class<vector_register>(f.thread, "register",
                                                                {{"next", &vector_register::next}});
    ref<vector_register> list;
    for (int i = 0; i < 10; i++)
        list = tenure::make(f.thread, register_class, list);
    for (; list; list = list->next)
        cr_assert_eq(reinterpret_cast<uintptr_t>(tn_bytes_of(f.thread, list.get())) % 64, 0U);
}

Test(cpp, a_resized_array_keeps_its_elements_and_is_found_from_them)
{
    fixture f;
    auto numbers_class = tenure::define_array_class<int>(f.thread, "numbers");
    root<tenure::array<int>> numbers(f.thread, tenure::make_array(f.thread, numbers_class, 2));
    (*numbers)[1] = 7;
    numbers = tenure::resize_array(f.thread, numbers, 5000);
    cr_assert_eq(numbers->size(), 5000U);
    cr_assert_eq((*numbers)[1], 7);
    cr_assert(tenure::find_object<tenure::array<int>>(f.thread, &(*numbers)[4999]) == numbers);
    cr_assert_eq(get_thrown_status([&] { tenure::resize_array(f.thread, numbers, SIZE_MAX); }),
                 TN_OUT_OF_MEMORY);
}
