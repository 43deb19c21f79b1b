final class ShortLived extends Workload {
    private static final int LISTS = 1500000, LIST_LENGTH = 24;

    private static final class Cell {
        Cell next;
        Point item;
    }

    private static final class Point {
        long x, y;
    }

    private static long consume(Cell list) {
        long sum = 0;
        for (; list != null; list = list.next)
            sum += list.item.x ^ list.item.y;
        return sum;
    }

    private static Cell build(int round) {
        Cell list = null;
        for (int i = 0; i < LIST_LENGTH; i++) {
            Point item = new Point();
            item.x = round;
            item.y = i;
            Cell first = new Cell();
            first.next = list;
            first.item = item;
            list = first;
        }
        return list;
    }

    @Override
    long run() {
        long checksum = 0;
        for (int round = scaleCount(LISTS); round > 0; round--) {
            Cell list = build(round);
            mayEscape(list, round);
            checksum = mixChecksum(checksum, consume(list));
        }
        return checksum;
    }
}
