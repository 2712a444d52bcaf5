import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.*;
import org.apache.iceberg.catalog.*;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.*;
import org.apache.iceberg.hadoop.*;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.metrics.*;
import org.apache.iceberg.rest.RESTCatalog;
import org.apache.iceberg.types.*;
import org.apache.iceberg.util.SnapshotUtil;

/** Reads Iceberg tables, for one JSON request a line. Its arguments are the Go package's View. */
public final class IcebergDriver {
    private static final Configuration HADOOP = new Configuration();

    private IcebergDriver() {}

    public static void main(String[] args) throws IOException {
        ObjectMapper json = new ObjectMapper();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        PrintStream out = System.out;
        System.setOut(System.err);
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            out.write(json.writeValueAsBytes(answer(json.readTree(line))));
            out.println();
            out.flush();
        }
    }

    private static Map<String, Object> answer(JsonNode request) {
        JsonNode view = request.get("args");
        String op = request.get("op").asText();
        try (RESTCatalog catalog = view.has("catalog") ? connect(view) : null) {
            return Map.of("result", switch (op) {
                case "read" -> read(load(catalog, view), view);
                case "plan" -> plan(load(catalog, view), view);
                case "list" -> catalog.listTables(Namespace.of(view.get("name").asText().split("\\.")))
                        .stream().map(TableIdentifier::name).toList();
                default -> throw new IllegalArgumentException("unknown operation " + op);
            });
        } catch (Exception e) {
            StringWriter trace = new StringWriter();
            e.printStackTrace(new PrintWriter(trace));
            return Map.of("error", trace.toString());
        }
    }

    private static RESTCatalog connect(JsonNode view) {
        Map<String, String> properties = new HashMap<>();
        properties.put("uri", view.get("catalog").asText());
        if (view.has("token")) {
            properties.put("token", view.get("token").asText());
        }
        RESTCatalog catalog = new RESTCatalog();
        catalog.setConf(HADOOP);
        catalog.initialize("tarn", properties);
        return catalog;
    }

    private static Table load(Catalog catalog, JsonNode view) {
        if (catalog != null) {
            return catalog.loadTable(TableIdentifier.parse(view.get("name").asText()));
        }
        String location = view.get("location").asText();
        if (location.endsWith(".metadata.json")) {
            return new BaseTable(new StaticTableOperations(location, new HadoopFileIO(HADOOP)), location);
        }
        return new HadoopTables(HADOOP).load(location);
    }

    private static Object read(Table table, JsonNode view) throws IOException {
        IcebergGenerics.ScanBuilder scan = IcebergGenerics.read(table);
        Schema schema = table.schema();
        long snapshot = view.has("tag") ? table.snapshot(view.get("tag").asText()).snapshotId() : view.path("snapshot").asLong();
        if (snapshot != 0) {
            scan = scan.useSnapshot(snapshot);
            schema = SnapshotUtil.schemaFor(table, snapshot);
        }
        List<Object> rows = new ArrayList<>();
        try (CloseableIterable<Record> records = scan.where(filter(schema, view)).build()) {
            for (Record record : records) {
                rows.add(IcebergValues.encode(schema.asStruct(), record));
            }
        }
        return Map.of("columns", schema.columns().stream().map(Types.NestedField::name).toList(), "rows", rows);
    }

    private static Object plan(Table table, JsonNode view) throws IOException {
        InMemoryMetricsReporter reporter = new InMemoryMetricsReporter();
        TableScan scan = table.newScan().filter(filter(table.schema(), view)).metricsReporter(reporter);
        List<String> files = new ArrayList<>();
        try (CloseableIterable<FileScanTask> tasks = scan.planFiles()) {
            tasks.forEach(task -> files.add(task.file().location()));
        }
        ScanMetricsResult metrics = reporter.scanReport().scanMetrics();
        return Map.of(
                "manifests", metrics.scannedDataManifests().value(),
                "skippedManifests", metrics.skippedDataManifests().value(),
                "files", files,
                "skippedFiles", metrics.skippedDataFiles().value());
    }

    private static Expression filter(Schema schema, JsonNode view) {
        Expression all = Expressions.alwaysTrue();
        for (JsonNode condition : view.path("where")) {
            String column = condition.get("column").asText();
            List<Object> values = new ArrayList<>();
            condition.path("values").forEach(v -> values.add(IcebergValues.literal(schema.findType(column), v.asText())));
            all = Expressions.and(all, switch (condition.get("op").asText()) {
                case "=" -> Expressions.equal(column, values.get(0));
                case "<>" -> Expressions.notEqual(column, values.get(0));
                case "<" -> Expressions.lessThan(column, values.get(0));
                case "<=" -> Expressions.lessThanOrEqual(column, values.get(0));
                case ">" -> Expressions.greaterThan(column, values.get(0));
                case ">=" -> Expressions.greaterThanOrEqual(column, values.get(0));
                case "IN" -> Expressions.in(column, values);
                case "IS NULL" -> Expressions.isNull(column);
                case "IS NOT NULL" -> Expressions.notNull(column);
                default -> throw new IllegalArgumentException("unknown condition " + condition);
            });
        }
        return all;
    }
}
