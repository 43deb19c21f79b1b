/** Three small workloads, to time beside `java -Xint`. Prints the best of three runs of each. */
public class Speed {
    static class Node {
        Node left, right;

        static Node grow(int depth) {
            Node node = new Node();
            if (depth > 0) {
                node.left = grow(depth - 1);
                node.right = grow(depth - 1);
            }
            return node;
        }

        int count() { return left == null ? 1 : 1 + left.count() + right.count(); }
    }

    static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

    static int sieve(int limit) {
        boolean[] composite = new boolean[limit];
        int primes = 0;
        for (int i = 2; i < limit; i++) {
            if (composite[i]) continue;
            primes++;
            for (int multiple = 2 * i; multiple < limit; multiple += i) composite[multiple] = true;
        }
        return primes;
    }

    static int trees(int rounds) {
        int nodes = 0;
        while (rounds-- > 0) nodes += Node.grow(14).count();
        return nodes;
    }

    public static void main(String[] args) {
        for (String name : new String[] {"calls", "arrays", "objects"}) {
            long best = Long.MAX_VALUE, result = 0;
            for (int i = 0; i < 3; i++) {
                long start = System.nanoTime();
                result = name == "calls" ? fibonacci(32) : name == "arrays" ? sieve(4000000) : trees(60);
                best = Math.min(best, System.nanoTime() - start);
            }
            System.out.println(name + ": " + result + " in " + best / 1000000 + " ms");
        }
    }
}
