import java.util.*;
import org.apache.paimon.casting.*;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.types.*;

/** Asks Paimon whether a column may change its type, and what each old value is then read as. */
final class Casts {
    private Casts() {}

    /** A result is a list of the one value, or null where the cast throws. */
    @SuppressWarnings("unchecked")
    static Map<String, Object> run(JsonNode args) {
        DataType from = DataTypeJsonParser.parseDataType(args.get("from"));
        DataType to = DataTypeJsonParser.parseDataType(args.get("to"));
        CastExecutor<Object, Object> executor = (CastExecutor<Object, Object>) CastExecutors.resolve(from, to);
        if (executor == null || !DataTypeCasts.supportsCast(from, to, true)) {
            return Map.of("allowed", false);
        }
        List<Object> results = new ArrayList<>();
        for (JsonNode json : args.get("values")) {
            Object value = Values.decode(from, json);
            try {
                results.add(Collections.singletonList(Values.encode(to, executor.cast(value))));
            } catch (RuntimeException e) {
                results.add(null);
            }
        }
        return Map.of("allowed", true, "implicit", DataTypeCasts.supportsCast(from, to, false), "results", results);
    }
}
