import java.util.*;
import org.apache.paimon.io.*;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.*;
import org.apache.paimon.types.RowType;

/** Writes some columns anew for every row of one range, as Paimon's MERGE INTO does in Spark and Flink. */
final class ColumnUpdate {
    private ColumnUpdate() {}

    static void run(FileStoreTable table, JsonNode args) throws Exception {
        List<String> columns = new ArrayList<>();
        args.get("columns").forEach(column -> columns.add(column.asText()));
        RowType type = table.rowType().project(columns);
        BatchWriteBuilder builder = table.newBatchWriteBuilder();
        try (BatchTableWrite write = builder.newWrite().withWriteType(type); BatchTableCommit commit = builder.newCommit()) {
            for (JsonNode row : args.get("rows")) {
                write.write(Values.decodeRow(type, row));
            }
            CommitMessageImpl message = (CommitMessageImpl) write.prepareCommit().get(0);
            DataFileMeta file = message.newFilesIncrement().newFiles().get(0).assignFirstRowId(args.get("firstRowId").asLong());
            commit.commit(List.of(new CommitMessageImpl(
                    message.partition(), message.bucket(), message.totalBuckets(),
                    new DataIncrement(List.of(file), List.of(), List.of()), CompactIncrement.emptyIncrement())));
        }
    }
}
