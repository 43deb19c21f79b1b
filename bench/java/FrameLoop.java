final class FrameLoop extends RequestLoop {
    private static final int RATE = 1000, UPDATES_PER_FRAME = 500, RESPAWNS_PER_FRAME = 250;
    private static final int COMPONENT_COUNT = 4, DRAWS_PER_UPDATE = 4, ENTITY_BYTES = 208;

    private static final class Entity {
        Position position;
        Item components;
        Entity target;
        long id;
    }

    private record Position(long x, long y, long z) {}

    private record Item(Item next, long kind, long amount) {}

    private Entity[] entities;
    private Random random;

    private void spawnEntity(int index, long id) {
        Item components = null;
        for (int i = 0; i < COMPONENT_COUNT; i++)
            components = new Item(components, i, id);
        Position origin = new Position(id, index, 0);
        Entity spawned = new Entity();
        spawned.position = origin;
        spawned.components = components;
        spawned.id = id;
        entities[index] = spawned;
    }

    private static void despawnEntity(Entity despawned) {
        despawned.position = null;
        despawned.components = null;
        despawned.target = null;
    }

    private long moveEntity(Entity moving) {
        if (moving.target == null || moving.target.position == null)
            moving.target = entities[random.nextBelow(entities.length)];
        Position from = moving.position;
        long x = (from.x + moving.target.id) >>> 1;
        moving.position = new Position(x, from.y + 1, from.x);
        return x;
    }

    @Override
    long handleRequest(long frame) {
        Item draws = null;
        for (int i = 0; i < UPDATES_PER_FRAME; i++) {
            long x =
                moveEntity(entities[(int) ((frame * UPDATES_PER_FRAME + i) % entities.length)]);
            for (int layer = 0; layer < DRAWS_PER_UPDATE; layer++)
                draws = new Item(draws, layer, x);
        }
        long sum = 0;
        for (; draws != null; draws = draws.next)
            sum += draws.kind ^ draws.amount;
        for (int i = 0; i < RESPAWNS_PER_FRAME; i++) {
            int index = random.nextBelow(entities.length);
            despawnEntity(entities[index]);
            spawnEntity(index, frame + i);
        }
        return sum;
    }

    @Override
    long run() {
        random = new Random(1);
        entities = new Entity[(int) (getTargetLiveBytes() / ENTITY_BYTES + 1)];
        for (int i = 0; i < entities.length; i++)
            spawnEntity(i, i);
        return runRequestLoop(RATE, entities.length / RESPAWNS_PER_FRAME);
    }
}
