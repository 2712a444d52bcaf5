import java.util.*;
import java.util.function.Function;
import org.apache.paimon.catalog.*;
import org.apache.paimon.data.*;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.manifest.BucketEntry;
import org.apache.paimon.operation.LocalOrphanFilesClean;
import org.apache.paimon.options.ExpireConfig;
import org.apache.paimon.predicate.*;
import org.apache.paimon.reader.RecordReader;
import org.apache.paimon.schema.*;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.*;
import org.apache.paimon.table.sink.*;
import org.apache.paimon.table.source.*;
import org.apache.paimon.types.*;

/** What a request can ask of one table. */
record Operations(Catalog catalog, Identifier name, JsonNode args) {
    Object run(String op) throws Exception {
        switch (op) {
            case "create" -> create();
            case "write" -> write();
            case "write-settled" -> Buckets.writeSettled(table(), args);
            case "compact" -> compact();
            case "tag" -> table().createTag(args.asText());
            case "delete-tag" -> table().deleteTag(args.asText());
            case "compact-stacks" -> StackCompaction.run(table());
            case "update-columns" -> ColumnUpdate.run(table(), args);
            case "branch" -> table().createBranch(args.asText(), args.asText());
            case "expire" -> table().newExpireSnapshots()
                    .config(ExpireConfig.builder().snapshotRetainMin(1).snapshotRetainMax(args.asInt()).build())
                    .expire();
            case "clean-orphans" -> new LocalOrphanFilesClean(table(), System.currentTimeMillis() + 1).clean();
            case "alter" -> catalog.alterTable(name, each(args, Operations::change), false);
            default -> {
                return query(op);
            }
        }
        return null;
    }

    private Object query(String op) throws Exception {
        return switch (op) {
            case "read" -> read();
            case "plan" -> plan();
            case "stream" -> Changelogs.stream(table());
            case "cast" -> Casts.run(args);
            case "list" -> catalog.listTables(name.getDatabaseName());
            default -> throw new IllegalArgumentException("unknown operation " + op);
        };
    }

    private FileStoreTable table() throws Exception {
        return (FileStoreTable) catalog.getTable(name);
    }

    private void create() throws Exception {
        Schema.Builder schema = Schema.newBuilder()
                .primaryKey(each(args.path("key"), JsonNode::asText))
                .partitionKeys(each(args.path("partitionBy"), JsonNode::asText))
                .options(strings(args.path("options")));
        args.get("fields").forEach(f -> schema.column(f.get("name").asText(), type(f)));
        catalog.createDatabase(name.getDatabaseName(), true);
        catalog.createTable(name, schema.build(), false);
    }

    private void write() throws Exception {
        FileStoreTable table = table();
        BatchWriteBuilder builder = table.newBatchWriteBuilder();
        if (args.path("overwrite").asBoolean()) {
            builder.withOverwrite();
        }
        try (IOManager io = IOManager.create(System.getProperty("java.io.tmpdir"));
                BatchTableWrite write = builder.newWrite(); BatchTableCommit commit = builder.newCommit()) {
            write.withIOManager(io);
            JsonNode rows = args.path("rows");
            List<InternalRow> decoded = new ArrayList<>();
            for (int i = 0; i < rows.size(); i++) {
                GenericRow row = Values.decodeRow(table.rowType(), rows.get(i));
                row.setRowKind(RowKind.fromByteValue((byte) args.path("kinds").path(i).asInt()));
                decoded.add(row);
            }
            Buckets.write(table, write, decoded, args.path("overwrite").asBoolean());
            commit.commit(write.prepareCommit());
        }
    }

    private void compact() throws Exception {
        FileStoreTable table = table().copy(Map.of("write-only", "false"));
        BatchWriteBuilder builder = table.newBatchWriteBuilder();
        try (IOManager io = IOManager.create(System.getProperty("java.io.tmpdir"));
                BatchTableWrite write = builder.newWrite(); BatchTableCommit commit = builder.newCommit()) {
            write.withIOManager(io);
            for (BucketEntry bucket : table.newSnapshotReader().bucketEntries()) {
                write.compact(bucket.partition(), bucket.bucket(), args.path("full").asBoolean());
            }
            commit.commit(write.prepareCommit());
        }
    }

    private ReadBuilder readBuilder() throws Exception {
        Table table = catalog.getTable(name);
        if (args.has("tag")) {
            table = table.copy(Map.of("scan.tag-name", args.get("tag").asText()));
        }
        if (args.has("snapshot")) {
            table = table.copy(Map.of("scan.snapshot-id", args.get("snapshot").asText()));
        }
        ReadBuilder builder = table.newReadBuilder();
        if (args.has("columns")) {
            builder.withReadType(table.rowType().project(each(args.get("columns"), JsonNode::asText)));
        }
        if (args.has("where")) {
            RowType type = table.rowType();
            builder.withFilter(each(args.get("where"), condition -> predicate(type, condition)));
        }
        return builder;
    }

    private List<Object> read() throws Exception {
        ReadBuilder builder = readBuilder();
        RowType type = builder.readType();
        List<Object> rows = new ArrayList<>();
        try (RecordReader<InternalRow> reader = builder.newRead().executeFilter().createReader(builder.newScan().plan())) {
            reader.forEachRemaining(row -> rows.add(Values.encodeRow(type, row)));
        }
        return rows;
    }

    private List<Object> plan() throws Exception {
        RowType partitionType = table().schema().logicalPartitionType();
        return each(readBuilder().newScan().plan().splits(), planned -> {
            DataSplit split = (DataSplit) planned;
            return Map.of(
                    "partition", Values.encodeRow(partitionType, split.partition()),
                    "bucket", split.bucket(),
                    "files", each(split.dataFiles(), file -> Map.of(
                            "path", split.bucketPath() + "/" + file.fileName(),
                            "level", file.level(),
                            "rows", file.rowCount())));
        });
    }

    private static Predicate predicate(RowType type, JsonNode condition) {
        PredicateBuilder builder = new PredicateBuilder(type);
        int column = builder.indexOf(condition.get("column").asText());
        List<Object> values = each(condition.path("values"), v -> Values.decode(type.getTypeAt(column), v));
        return switch (condition.get("op").asText()) {
            case "=" -> builder.equal(column, values.get(0));
            case "<>" -> builder.notEqual(column, values.get(0));
            case "<" -> builder.lessThan(column, values.get(0));
            case "<=" -> builder.lessOrEqual(column, values.get(0));
            case ">" -> builder.greaterThan(column, values.get(0));
            case ">=" -> builder.greaterOrEqual(column, values.get(0));
            case "IN" -> builder.in(column, values);
            case "IS NULL" -> builder.isNull(column);
            case "IS NOT NULL" -> builder.isNotNull(column);
            default -> throw new IllegalArgumentException("unknown condition " + condition);
        };
    }

    private static SchemaChange change(JsonNode change) {
        String name = change.get("name").asText();
        String[] path = name.split("\\.");
        return switch (change.get("op").asText()) {
            case "add-column" -> SchemaChange.addColumn(path, type(change), null, null);
            case "drop-column" -> SchemaChange.dropColumn(path);
            case "rename-column" -> SchemaChange.renameColumn(path, change.get("to").asText());
            case "set-type" -> SchemaChange.updateColumnType(path, type(change), false);
            case "set" -> SchemaChange.setOption(name, change.get("to").asText());
            default -> throw new IllegalArgumentException("unknown change " + change);
        };
    }

    private static DataType type(JsonNode field) {
        return DataTypeJsonParser.parseDataType(field.get("type"));
    }

    private static Map<String, String> strings(JsonNode object) {
        Map<String, String> map = new HashMap<>();
        object.fields().forEachRemaining(entry -> map.put(entry.getKey(), entry.getValue().asText()));
        return map;
    }

    private static <T, R> List<R> each(Iterable<T> items, Function<T, R> convert) {
        List<R> converted = new ArrayList<>();
        items.forEach(item -> converted.add(convert.apply(item)));
        return converted;
    }
}
