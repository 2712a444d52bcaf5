import java.util.*;
import org.apache.paimon.catalog.*;
import org.apache.paimon.options.Options;
import org.apache.paimon.table.source.*;

/** Times Java Paimon's plan of a whole table: Plan WAREHOUSE TABLE WARM-UPS RUNS. */
public final class Plan {
    private Plan() {}

    public static void main(String[] args) throws Exception {
        Options options = new Options();
        options.set("warehouse", args[0]);
        options.set("cache-enabled", "false");
        List<Double> seconds = new ArrayList<>();
        long files = 0;
        try (Catalog catalog = CatalogFactory.createCatalog(CatalogContext.create(options))) {
            for (int run = -Integer.parseInt(args[2]); run < Integer.parseInt(args[3]); run++) {
                System.gc();
                long started = System.nanoTime();
                ReadBuilder builder = catalog.getTable(Identifier.fromString(args[1])).newReadBuilder();
                List<Split> splits = builder.dropStats().newScan().plan().splits();
                if (run >= 0) {
                    seconds.add((System.nanoTime() - started) / 1e9);
                }
                files = splits.stream().mapToLong(split -> ((DataSplit) split).dataFiles().size()).sum();
            }
        }
        System.out.println("{\"seconds\": " + seconds + ", \"files\": " + files + "}");
    }
}
