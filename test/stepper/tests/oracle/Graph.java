// flags: -Xmx8m -Xmn1m
// stress interval: 3000
/** Old objects, statics and half-built operands that refer to young objects, over many collections. */
public class Graph {
    static class Tree {
        Tree left, right;
        long weight;

        Tree(Tree left, Tree right, long weight) { this.left = left; this.right = right; this.weight = weight; }

        static Tree grow(int depth, long seed) {
            return depth == 0 ? null : new Tree(grow(depth - 1, seed * 3), grow(depth - 1, seed + 1), seed);
        }

        long sum() { return weight + (left == null ? 0 : 31 * left.sum()) + (right == null ? 0 : right.sum()); }
    }

    static Tree latest;

    public static void main(String[] args) {
        Tree[] forest = new Tree[2000];
        int[] hashes = new int[forest.length];
        for (int i = 0; i < forest.length; i++) hashes[i] = (forest[i] = Tree.grow(2, i)).hashCode();
        long random = 1, sum = 0;
        for (int i = 0; i < 8000; i++) {
            random = random * 6364136223846793005L + 1442695040888963407L;
            int at = (int) (random >>> 40) % forest.length;
            if (latest != null) sum += latest.sum();
            forest[at].left = Tree.grow(3, random);
            latest = Tree.grow(3, i);
        }
        for (int i = 0; i < forest.length; i++) sum += forest[i].hashCode() == hashes[i] ? forest[i].sum() : 0;
        System.out.println(sum);
    }
}
