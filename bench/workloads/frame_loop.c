/* A game's frame loop. A frame moves a slice of the entities toward their targets, builds and drops
 * a draw list, and respawns entities at random. Old objects are updated with both new and old
 * references. */
#include "../harness/request_loop.h"
#include "workload.h"

enum { RATE = 1000, UPDATES_PER_FRAME = 500, RESPAWNS_PER_FRAME = 250 };
enum { COMPONENT_COUNT = 4, DRAWS_PER_UPDATE = 4, ENTITY_BYTES = 208 };

typedef struct {
    ref_field position, components, target;
    uint64_t id;
} entity;

typedef struct {
    uint64_t x, y, z;
} position;

/* A component of an entity, or a command in the draw list. */
typedef struct {
    ref_field next;
    uint64_t kind, amount;
} item;

SHAPE(entity, 3, NO_ELEMENTS);
SHAPE(position, 0, NO_ELEMENTS);
SHAPE(item, 1, NO_ELEMENTS);
SHAPE(ref_array, 0, REF_ELEMENTS);

typedef struct {
    ref entities; /* a root */
    size_t entity_count;
    uint64_t random;
} world;

static size_t get_entity_count(const job *j)
{
    return get_target_live_bytes(j) / ENTITY_BYTES + 1;
}

ALWAYS_INLINE ref get_entity(const world *w, size_t index)
{
    return LOAD(ref_array, w->entities, at[index]);
}

static void spawn_entity(mutator *m, const world *w, size_t index, uint64_t id)
{
    ref components = nullptr;
    for (size_t i = 0; i < COMPONENT_COUNT; i++)
        components =
            CONSTRUCT_KEEPING(m, item, components, components, encode_ref(components), i, id);
    ref origin = CONSTRUCT_KEEPING(m, position, components, components, id, index, 0);
    ref spawned = CONSTRUCT_KEEPING(m, entity, origin, components, encode_ref(origin),
                                    encode_ref(components), .id = id);
    STORE(m, ref_array, w->entities, at[index], spawned);
}

/* Other entities may still have this one as their target, so it must retain nothing. */
static void despawn_entity(mutator *m, ref despawned)
{
    STORE(m, entity, despawned, position, nullptr);
    STORE(m, entity, despawned, components, nullptr);
    STORE(m, entity, despawned, target, nullptr);
}

/* Returns the new x coordinate. */
static uint64_t move_entity(mutator *m, world *w, size_t index)
{
    ref moving = get_entity(w, index);
    ref target = LOAD(entity, moving, target);
    if (!target || !LOAD(entity, target, position)) {
        target = get_entity(w, next_random_below(&w->random, w->entity_count));
        STORE(m, entity, moving, target, target);
    }
    position from = *AS(position, LOAD(entity, moving, position));
    uint64_t x = (from.x + AS(entity, target)->id) / 2;
    ref moved = CONSTRUCT_KEEPING(m, position, moving, moving, x, from.y + 1, from.x);
    STORE(m, entity, moving, position, moved);
    return x;
}

static uint64_t handle_request(mutator *m, void *state, uint64_t frame)
{
    world *w = state;
    ref draws = nullptr;
    ROOT(m, draws);
    for (size_t i = 0; i < UPDATES_PER_FRAME; i++) {
        uint64_t x = move_entity(m, w, (frame * UPDATES_PER_FRAME + i) % w->entity_count);
        for (size_t layer = 0; layer < DRAWS_PER_UPDATE; layer++)
            draws = CONSTRUCT(m, item, encode_ref(draws), layer, x);
    }
    uint64_t sum = 0;
    for (; draws; draws = LOAD(item, draws, next))
        sum += AS(item, draws)->kind ^ AS(item, draws)->amount;
    for (size_t i = 0; i < RESPAWNS_PER_FRAME; i++) {
        size_t index = next_random_below(&w->random, w->entity_count);
        despawn_entity(m, get_entity(w, index));
        spawn_entity(m, w, index, frame + i);
    }
    return sum;
}

static uint64_t run(mutator *m, const job *j)
{
    define_shape(m, &entity_shape);
    define_shape(m, &position_shape);
    define_shape(m, &item_shape);
    define_shape(m, &ref_array_shape);
    world w = {.entity_count = get_entity_count(j), .random = 1};
    w.entities = NEW_ARRAY(m, ref_array, w.entity_count);
    ROOT(m, w.entities);
    for (size_t i = 0; i < w.entity_count; i++)
        spawn_entity(m, &w, i, i);
    request_source source = {handle_request, RATE, w.entity_count / RESPAWNS_PER_FRAME};
    return run_request_loop(m, j, &source, &w);
}

static size_t get_live_bytes(const job *j)
{
    return get_footprint(&ref_array_shape, get_entity_count(j)) +
           get_entity_count(j) *
               (get_footprint(&entity_shape, 0) + get_footprint(&position_shape, 0) +
                COMPONENT_COUNT * get_footprint(&item_shape, 0));
}

const workload VARIANT(frame_loop) = {"frame-loop", "latency", "a game's entities and draw lists",
                                      get_live_bytes, .run = FREES ? nullptr : run};
