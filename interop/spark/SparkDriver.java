import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.TimeoutException;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Starts a session from the properties file that it is given. Then it runs one SQL statement a line,
 * given as a JSON string, and answers each with a line of JSON.
 */
public final class SparkDriver extends SparkListener {
    private final SparkSession spark = SparkSession.builder().getOrCreate();
    private final Set<String> executors = Collections.synchronizedSet(new TreeSet<>());

    private SparkDriver() {}

    public static void main(String[] args) throws IOException, TimeoutException {
        ObjectMapper json = new ObjectMapper();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        PrintStream out = System.out;
        System.setOut(System.err);
        try (Reader settings = new FileReader(args[0], StandardCharsets.UTF_8)) {
            System.getProperties().load(settings);
        }
        SparkDriver driver = new SparkDriver();
        driver.spark.sparkContext().addSparkListener(driver);
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            out.write(json.writeValueAsBytes(driver.answer(json.readValue(line, String.class))));
            out.println();
            out.flush();
        }
        driver.spark.stop();
    }

    @Override
    public void onTaskEnd(SparkListenerTaskEnd end) {
        if (end.taskInfo().successful()) {
            executors.add(end.taskInfo().executorId());
        }
    }

    private Map<String, Object> answer(String sql) throws TimeoutException {
        Map<String, Object> answer = new HashMap<>();
        try {
            answer.put("rows", spark.sql(sql).collectAsList().stream().map(SparkDriver::spell).toList());
        } catch (Exception e) {
            StringWriter trace = new StringWriter();
            e.printStackTrace(new PrintWriter(trace));
            answer.put("error", trace.toString());
        }
        // Listeners hear of tasks some time after the statement has returned.
        spark.sparkContext().listenerBus().waitUntilEmpty();
        answer.put("executors", List.copyOf(executors));
        executors.clear();
        return answer;
    }

    private static String spell(Row row) {
        StringJoiner line = new StringJoiner(",");
        for (int i = 0; i < row.size(); i++) {
            line.add(Objects.toString(row.get(i), ""));
        }
        return line.toString();
    }
}
