import java.util.*;
import org.apache.paimon.Snapshot;
import org.apache.paimon.append.dataevolution.*;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.*;

/** Compacts a table with data evolution, as Paimon's Spark and Flink procedures do. */
final class StackCompaction {
    private StackCompaction() {}

    static void run(FileStoreTable original) throws Exception {
        FileStoreTable table = original.copy(Map.of("compaction.min.file-num", "2"));
        Snapshot snapshot = table.snapshotManager().latestSnapshot();
        List<CommitMessage> messages = new ArrayList<>();
        for (DataEvolutionCompactTask task : new DataEvolutionCompactCoordinator(table, false, false, snapshot).plan()) {
            messages.add(task.doCompact(table, "interop"));
        }
        messages.addAll(new DataEvolutionCompactionCommitPreparation(table, snapshot).prepare(messages));
        try (BatchTableCommit commit = table.newBatchWriteBuilder().newCommit()) {
            commit.commit(messages);
        }
    }
}
