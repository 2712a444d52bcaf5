import java.io.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.LongAdder;
import org.apache.paimon.catalog.*;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.serializer.InternalRowSerializer;
import org.apache.paimon.format.*;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.PositionOutputStream;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.options.Options;
import org.apache.paimon.reader.RecordReader;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.sink.*;
import org.apache.paimon.table.source.*;
import org.apache.paimon.types.RowType;

/** Java Paimon as a contender. The package bench/worker documents the requests. */
public final class Worker {
    private static final int CORES = Runtime.getRuntime().availableProcessors();
    // Below this, a second file costs an append more than a second thread saves.
    private static final int ROWS_WORTH_A_THREAD = 10_000;
    private static final Map<String, String> TUNING =
            Map.of("write-buffer-size", "2 gb", "read.batch-size", "4096", "source.split.target-size", "16 mb");
    private static final FileFormat PARQUET =
            FileFormat.fromIdentifier("parquet", Options.fromMap(Map.of("parquet.enable.dictionary", "false")));

    private final ExecutorService pool = Executors.newFixedThreadPool(CORES);
    private Catalog catalog;
    private Table table;
    private String inputPath = "";
    private List<InternalRow> input = List.of(); // kept, since the next run has the same
    private long scanned;

    private interface Task {
        void run(int index) throws Exception;
    }

    public static void main(String[] args) throws IOException {
        ObjectMapper json = new ObjectMapper();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        PrintStream out = System.out;
        System.setOut(System.err);
        Worker worker = new Worker();
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            String error = "";
            try {
                worker.answer(json.readTree(line));
            } catch (Exception e) {
                e.printStackTrace();
                error = e.toString();
            }
            out.println(json.writeValueAsString(Map.of("error", error)));
        }
        System.exit(0);
    }

    private void answer(JsonNode request) throws Exception {
        String step = request.get("phase").asText() + " " + request.get("op").asText();
        switch (step) {
            case "prepare write" -> prepare(request.get("dir").asText(), request.get("input").asText());
            case "prepare scan" -> prepare(request.get("dir").asText(), "");
            case "run write" -> write(request.get("commits").asInt());
            case "run scan" -> scan();
            case "finish write", "finish scan" -> finish(request.get("output").asText());
            default -> throw new IllegalArgumentException("unknown step " + step);
        }
    }

    private void prepare(String warehouse, String path) throws Exception {
        catalog = CatalogFactory.createCatalog(CatalogContext.create(Options.fromMap(Map.of("warehouse", warehouse))));
        table = catalog.getTable(Identifier.fromString("bench.rows")).copy(TUNING);
        if (!path.equals(inputPath)) {
            input = List.of();
            input = path.isEmpty() ? List.of() : readRows(path, table.rowType());
            inputPath = path;
        }
        System.gc();
    }

    private void finish(String output) throws Exception {
        if (!output.isEmpty()) {
            save(output);
        }
        catalog.close();
    }

    /** Returns binary rows, the form that Paimon's buffers take with the least work. */
    private static List<InternalRow> readRows(String path, RowType type) throws IOException {
        List<InternalRow> rows = new ArrayList<>();
        InternalRowSerializer serializer = new InternalRowSerializer(type);
        var file = new FormatReaderContext(LocalFileIO.create(), new Path(path), Files.size(Paths.get(path)));
        PARQUET.createReaderFactory(type, type, List.of())
                .createReader(file)
                .forEachRemaining(row -> rows.add(serializer.toBinaryRow(row).copy()));
        return rows;
    }

    /** Has a writer for each core, as an engine would, and waits for compaction at the last commit. */
    private void write(int commits) throws Exception {
        int each = input.size() / commits;
        boolean keyed = !table.primaryKeys().isEmpty();
        StreamWriteBuilder builder = table.newStreamWriteBuilder();
        StreamTableWrite[] writers = new StreamTableWrite[keyed || each >= ROWS_WORTH_A_THREAD ? CORES : 1];
        Arrays.setAll(writers, i -> builder.newWrite());
        int lanes = writers.length;
        try (StreamTableCommit commit = builder.newCommit()) {
            for (int n = 0; n < commits; n++) {
                int id = n;
                List<InternalRow> rows = input.subList(n * each, (n + 1) * each);
                int[] buckets = keyed ? bucketsOf(rows, writers) : null;
                List<CommitMessage> messages = Collections.synchronizedList(new ArrayList<>());
                inParallel(lanes, lane -> {
                    if (keyed) {
                        for (int i = 0; i < each; i++) {
                            if (buckets[i] % lanes == lane) {
                                writers[lane].write(rows.get(i), buckets[i]);
                            }
                        }
                    } else {
                        for (InternalRow row : rows.subList(each * lane / lanes, each * (lane + 1) / lanes)) {
                            writers[lane].write(row);
                        }
                    }
                    messages.addAll(writers[lane].prepareCommit(id == commits - 1, id));
                });
                commit.commit(id, messages);
            }
        } finally {
            for (StreamTableWrite writer : writers) {
                writer.close();
            }
        }
    }

    private int[] bucketsOf(List<InternalRow> rows, StreamTableWrite[] writers) throws Exception {
        int[] buckets = new int[rows.size()];
        inParallel(writers.length, lane -> {
            int end = buckets.length * (lane + 1) / writers.length;
            for (int i = buckets.length * lane / writers.length; i < end; i++) {
                buckets[i] = writers[lane].getBucket(rows.get(i));
            }
        });
        return buckets;
    }

    /** Visits the rows and keeps none: Java's reader reuses them, and copies would count against it. */
    private void scan() throws Exception {
        ReadBuilder builder = table.newReadBuilder();
        List<Split> splits = builder.dropStats().newScan().plan().splits();
        LongAdder rows = new LongAdder();
        inParallel(splits.size(), i -> {
            long[] count = {0};
            builder.newRead().createReader(splits.get(i)).forEachRemaining(row -> count[0]++);
            rows.add(count[0]);
        });
        scanned = rows.sum();
    }

    /** Scans again, into a directory of Parquet files. */
    private void save(String directory) throws Exception {
        ReadBuilder builder = table.newReadBuilder();
        List<Split> splits = builder.newScan().plan().splits();
        LongAdder rows = new LongAdder();
        inParallel(splits.size(), i -> {
            try (PositionOutputStream out = LocalFileIO.create().newOutputStream(new Path(directory, i + ".parquet"), false);
                    FormatWriter writer = PARQUET.createWriterFactory(table.rowType()).create(out, "uncompressed");
                    RecordReader<InternalRow> reader = builder.newRead().createReader(splits.get(i))) {
                for (var iterator = reader.toCloseableIterator(); iterator.hasNext(); rows.increment()) {
                    writer.addElement(iterator.next());
                }
            }
        });
        if (rows.sum() != scanned) {
            throw new IllegalStateException("the timed scan saw " + scanned + " rows of " + rows.sum());
        }
    }

    private void inParallel(int count, Task task) throws Exception {
        List<Future<?>> running = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int index = i;
            running.add(pool.submit(() -> {
                task.run(index);
                return null;
            }));
        }
        for (Future<?> future : running) {
            future.get();
        }
    }
}
