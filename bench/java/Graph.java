final class Graph extends Workload {
    private static final int VERTICES = 600000, EDGES = 3, COLLECTIONS = 8, VERTICES_PER_STEP = 16;

    private static final class Vertex {
        Vertex first, second, third;
        Label label;
    }

    private static final class Label {
        final long number;

        Label(long number) {
            this.number = number;
        }
    }

    private static Vertex build(int count, Random random) {
        Vertex[] all = new Vertex[count];
        for (int i = 0; i < count; i++) {
            all[i] = new Vertex();
            all[i].label = new Label(i);
        }
        for (Vertex vertex : all) {
            vertex.first = all[random.nextBelow(count)];
            vertex.second = all[random.nextBelow(count)];
            vertex.third = all[random.nextBelow(count)];
        }
        return all[count - 1];
    }

    @Override
    long run() {
        int count = scaleCount(VERTICES);
        Random random = new Random(1);
        long checksum = 0;
        Vertex at = build(count, random);
        for (int round = 0; round < COLLECTIONS; round++) {
            System.gc();
            for (int step = count / VERTICES_PER_STEP; step > 0; step--) {
                int edge = random.nextBelow(EDGES);
                at = edge == 0 ? at.first : edge == 1 ? at.second : at.third;
                checksum = mixChecksum(checksum, at.label.number);
                at.label = new Label(step);
            }
        }
        return checksum;
    }
}
