import java.util.*;
import java.util.function.BiConsumer;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.crosspartition.GlobalIndexAssigner;
import org.apache.paimon.crosspartition.IndexBootstrap;
import org.apache.paimon.data.*;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.index.*;
import org.apache.paimon.reader.RecordReaderIterator;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.*;
import org.apache.paimon.table.sink.*;
import org.apache.paimon.types.RowKind;

/** Chooses buckets with Paimon's own assigners, in the modes where that is the engine's job. */
final class Buckets {
    private Buckets() {}

    static void write(FileStoreTable table, TableWrite write, List<InternalRow> rows, boolean overwrite) throws Exception {
        switch (table.bucketMode()) {
            case HASH_DYNAMIC -> byHashIndex(table, write, rows, overwrite);
            case KEY_DYNAMIC -> acrossPartitions(table, write, rows);
            default -> {
                for (InternalRow row : rows) {
                    write.write(row);
                }
            }
        }
    }

    private static void byHashIndex(FileStoreTable table, TableWrite write, List<InternalRow> rows, boolean overwrite) throws Exception {
        CoreOptions o = table.coreOptions();
        int initial = Objects.requireNonNullElse(o.dynamicBucketInitialBuckets(), 0);
        int channels = Objects.requireNonNullElse(o.dynamicBucketAssignerParallelism(), Math.max(initial, 1));
        int count = initial > 0 ? Math.min(initial, channels) : channels;
        List<BucketAssigner> assigners = new ArrayList<>();
        for (int id = 0; id < channels; id++) {
            assigners.add(overwrite
                    ? new SimpleHashBucketAssigner(count, id, o.dynamicBucketTargetRowNum(), o.dynamicBucketMaxBuckets())
                    : new HashBucketAssigner(table.snapshotManager(), "interop", table.store().newIndexFileHandler(),
                            channels, count, id, o.dynamicBucketTargetRowNum(), o.dynamicBucketMaxBuckets()));
        }
        RowPartitionKeyExtractor keys = new RowPartitionKeyExtractor(table.schema());
        for (InternalRow row : rows) {
            BinaryRow partition = keys.partition(row);
            int hash = keys.trimmedPrimaryKey(row).hashCode();
            int id = BucketAssigner.computeAssigner(partition.hashCode(), hash, channels, count);
            write.write(row, assigners.get(id).assign(partition, hash));
        }
    }

    private static void acrossPartitions(FileStoreTable table, TableWrite write, List<InternalRow> rows) throws Exception {
        BiConsumer<InternalRow, Integer> collector = (row, bucket) -> {
            try {
                write.write(row, bucket);
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        };
        try (IOManager io = IOManager.create(System.getProperty("java.io.tmpdir"));
                GlobalIndexAssigner assigner = new GlobalIndexAssigner(table);
                RecordReaderIterator<InternalRow> known = new RecordReaderIterator<>(new IndexBootstrap(table).bootstrap(1, 0))) {
            assigner.open(0, null, io, 1, 0, collector);
            while (known.hasNext()) {
                assigner.bootstrapKey(known.next());
            }
            assigner.endBoostrap(false);
            for (InternalRow row : rows) {
                assigner.processInput(row);
            }
        }
    }

    /** Writes to the real buckets of a table with postponed ones, as its compaction job does. */
    static void writeSettled(FileStoreTable table, JsonNode args) throws Exception {
        FileStoreTable fixed = table.copy(Map.of("bucket", args.get("buckets").asText()));
        try (BatchTableWrite write = fixed.newBatchWriteBuilder().newWrite();
                BatchTableCommit commit = table.newBatchWriteBuilder().newCommit()) {
            JsonNode rows = args.path("rows");
            for (int i = 0; i < rows.size(); i++) {
                GenericRow row = Values.decodeRow(table.rowType(), rows.get(i));
                row.setRowKind(RowKind.fromByteValue((byte) args.path("kinds").path(i).asInt()));
                write.write(row);
            }
            commit.commit(write.prepareCommit());
        }
    }
}
