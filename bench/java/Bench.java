import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/**
 * Times one workload and prints JSON as tenure-bench does. Only the log has exact pauses, so:
 * java -Xlog:gc:file=LOG::filecount=0 Bench --log=LOG --scale=N --threads=N WORKLOAD
 * A latency workload also requires --live=N and --duration=N, and takes --rate=N.
 */
final class Bench {
    private static final Map<String, Supplier<Workload>> WORKLOADS = Map.ofEntries(
        Map.entry("short-lived", ShortLived::new),
        Map.entry("gcbench", GcBench::new),
        Map.entry("binary-trees", BinaryTrees::new),
        Map.entry("splay", Splay::new),
        Map.entry("cache", Cache::new),
        Map.entry("fifo", Fifo::new),
        Map.entry("graph", Graph::new),
        Map.entry("buffers", Buffers::new),
        Map.entry("parser", Parser::new),
        Map.entry("frames", Frames::new),
        Map.entry("instances", Instances::new),
        Map.entry("closures", Closures::new),
        Map.entry("tables", Tables::new),
        Map.entry("fibers", Fibers::new),
        Map.entry("native-buffers", NativeBuffers::new),
        Map.entry("independent", BinaryTrees.Independent::new),
        Map.entry("pipeline", Pipeline::new),
        Map.entry("shared-cache", Cache.Shared::new),
        Map.entry("phases", Phases::new),
        Map.entry("rewrite", Rewrite::new),
        Map.entry("deep-stacks", DeepStacks::new),
        Map.entry("key-value", KeyValue::new),
        Map.entry("message-window", MessageWindow::new),
        Map.entry("frame-loop", FrameLoop::new));

    private static final String[] PERCENTILE_KEYS = {"p50", "p90", "p99", "p99_9", "p99_99", "max"};
    private static final double[] PERCENTILE_FRACTIONS = {0.5, 0.9, 0.99, 0.999, 0.9999, 1};

    private static final double WARM_UP_SCALE = 0.03;
    private static final int WARM_UP_RUNS = 5;
    private static final long WARM_UP_NS = 250_000_000;

    private static long logStart;

    /** Small runs, until the JIT has compiled them. Ends with an empty heap. */
    private static void warmUp(Workload workload, double scale) throws InterruptedException {
        workload.scale = Math.min(scale, WARM_UP_SCALE);
        long end = System.nanoTime() + (long) (WARM_UP_NS * workload.scale / WARM_UP_SCALE);
        for (int runs = 0; runs < WARM_UP_RUNS || System.nanoTime() < end; runs++)
            workload.run();
        System.gc();
    }

    private static double[] readPauses(File log, long from, long to) throws IOException {
        return Pattern.compile("Pause .* ([0-9]+)[.,]([0-9]+)ms")
            .matcher(Files.readString(log.toPath()).substring((int) from, (int) to))
            .results()
            .mapToDouble(pause -> Double.parseDouble(pause.group(1) + "." + pause.group(2)))
            .toArray();
    }

    private static void printPercentiles(String prefix, double[] samples) {
        Arrays.sort(samples);
        for (int i = 0; i < PERCENTILE_KEYS.length; i++) {
            int rank = (int) Math.ceil(PERCENTILE_FRACTIONS[i] * samples.length);
            System.out.printf(Locale.ROOT, ", \"%s_%s_ms\": %.4f", prefix, PERCENTILE_KEYS[i],
                rank > 0 ? samples[rank - 1] : 0);
        }
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            System.err.println(error);
            Runtime.getRuntime().halt(1);
        });
        Map<String, String> options = new HashMap<>();
        for (String option : Arrays.copyOf(args, args.length - 1))
            options.put(option.split("=", 2)[0], option.split("=", 2)[1]);
        Workload workload = WORKLOADS.get(args[args.length - 1]).get();
        double scale = Double.parseDouble(options.get("--scale"));
        workload.threads = Integer.parseInt(options.get("--threads"));
        File log = new File(options.get("--log"));
        if (workload instanceof RequestLoop loop) {
            loop.liveMib = Double.parseDouble(options.get("--live"));
            loop.durationSeconds = Double.parseDouble(options.get("--duration"));
            loop.rate = Double.parseDouble(options.getOrDefault("--rate", "0"));
            loop.onMeasurementStart = () -> logStart = log.length();
        }

        warmUp(workload, scale);
        workload.scale = scale;
        logStart = log.length();
        long start = System.nanoTime();
        long checksum = workload.run();
        double milliseconds = (System.nanoTime() - start) / 1e6;
        double[] pauses = readPauses(log, logStart, log.length());

        System.out.printf(Locale.ROOT, "[{\"time_ms\": %.3f, \"pause_total_ms\": %.3f",
            milliseconds, Arrays.stream(pauses).sum());
        printPercentiles("pause", pauses);
        if (workload instanceof RequestLoop loop) {
            double[] latencies = new double[loop.latencyMs.capacity()];
            loop.latencyMs.get(latencies);
            printPercentiles("latency", latencies);
        }
        System.out.printf(", \"checksum\": \"%016x\", \"java\": \"%s\"}]%n", checksum,
            Runtime.version().toString().split("[-+]")[0]);
    }
}
