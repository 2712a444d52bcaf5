import java.util.*;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.reader.RecordReader;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.*;

/** Reads a table as a Flink job does. */
final class Changelogs {
    private Changelogs() {}

    /** Returns every change from the first snapshot on: its kind, and then its columns. */
    static List<Object> stream(FileStoreTable original) throws Exception {
        FileStoreTable table = original.copy(Map.of("scan.mode", "from-snapshot", "scan.snapshot-id", "1"));
        ReadBuilder builder = table.newReadBuilder();
        StreamTableScan scan = builder.newStreamScan();
        List<Object> changes = new ArrayList<>();
        long latest = table.snapshotManager().latestSnapshotId();
        while (scan.checkpoint() == null || scan.checkpoint() <= latest) {
            try (RecordReader<InternalRow> reader = builder.newRead().createReader(scan.plan())) {
                reader.forEachRemaining(row -> {
                    List<Object> change = new ArrayList<>(List.of(row.getRowKind().shortString()));
                    change.addAll(Values.encodeRow(table.rowType(), row));
                    changes.add(change);
                });
            }
        }
        return changes;
    }
}
