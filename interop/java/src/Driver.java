import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.paimon.catalog.*;
import org.apache.paimon.options.Options;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;

/** Answers one JSON request a line with one JSON reply a line, until its input ends. */
public final class Driver {
    // Opening a catalog takes longer than most requests.
    private static final Map<String, Catalog> CATALOGS = new HashMap<>();

    private Driver() {}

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

    private static Catalog open(String warehouse) {
        Options options = new Options();
        options.set("warehouse", warehouse);
        return CatalogFactory.createCatalog(CatalogContext.create(options));
    }

    private static Map<String, Object> answer(JsonNode request) {
        try {
            Catalog catalog = CATALOGS.computeIfAbsent(request.path("warehouse").asText(), Driver::open);
            Identifier table = Identifier.fromString(request.path("table").asText());
            // Other engines change the table between requests. Its manifests never change, and stay cached.
            catalog.invalidateTable(table);
            Operations operations = new Operations(catalog, table, request.path("args"));
            return Collections.singletonMap("result", operations.run(request.path("op").asText()));
        } catch (Exception e) {
            StringWriter trace = new StringWriter();
            e.printStackTrace(new PrintWriter(trace));
            return Map.of("error", trace.toString());
        }
    }
}
