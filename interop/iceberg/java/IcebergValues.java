import java.math.*;
import java.nio.ByteBuffer;
import java.time.*;
import java.util.*;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.*;
import org.apache.iceberg.util.ByteBuffers;

/** Converts between Iceberg's generic values and the JSON form that the Go package documents on Row. */
final class IcebergValues {
    private static final HexFormat HEX = HexFormat.of();

    private IcebergValues() {}

    static Object encode(Type type, Object value) {
        if (value == null) {
            return null;
        }
        return switch (type.typeId()) {
            case FLOAT -> HEX.toHexDigits(Float.floatToIntBits((Float) value));
            case DOUBLE -> HEX.toHexDigits(Double.doubleToLongBits((Double) value));
            case DECIMAL -> ((BigDecimal) value).unscaledValue().toString();
            case BINARY -> HEX.formatHex(ByteBuffers.toByteArray((ByteBuffer) value));
            case FIXED -> HEX.formatHex((byte[]) value);
            case DATE -> Long.toString(((LocalDate) value).toEpochDay());
            case TIME -> Long.toString(((LocalTime) value).toNanoOfDay() / 1_000_000);
            case TIMESTAMP, TIMESTAMP_NANO -> nanos(value instanceof LocalDateTime local
                    ? local.toInstant(ZoneOffset.UTC)
                    : ((OffsetDateTime) value).toInstant());
            case LIST -> ((List<?>) value).stream().map(v -> encode(type.asListType().elementType(), v)).toList();
            case MAP -> ((Map<?, ?>) value).entrySet().stream()
                    .map(e -> Arrays.asList(
                            encode(type.asMapType().keyType(), e.getKey()),
                            encode(type.asMapType().valueType(), e.getValue())))
                    .toList();
            case STRUCT -> type.asStructType().fields().stream()
                    .map(f -> encode(f.type(), ((Record) value).getField(f.name())))
                    .toList();
            default -> value.toString();
        };
    }

    /** Returns a scalar as an expression takes it: times are microseconds. */
    static Object literal(Type type, String text) {
        return switch (type.typeId()) {
            case BOOLEAN -> Boolean.valueOf(text);
            case INTEGER, DATE -> Integer.valueOf(text);
            case LONG -> Long.valueOf(text);
            case FLOAT -> Float.intBitsToFloat(HexFormat.fromHexDigits(text));
            case DOUBLE -> Double.longBitsToDouble(HexFormat.fromHexDigitsToLong(text));
            case DECIMAL -> new BigDecimal(new BigInteger(text), ((Types.DecimalType) type).scale());
            case BINARY, FIXED -> ByteBuffer.wrap(HEX.parseHex(text));
            case TIME -> Long.parseLong(text) * 1000;
            case TIMESTAMP, TIMESTAMP_NANO -> new BigDecimal(text).movePointLeft(3).longValueExact();
            default -> text;
        };
    }

    private static String nanos(Instant instant) {
        return BigDecimal.valueOf(instant.getEpochSecond()).movePointRight(9).add(BigDecimal.valueOf(instant.getNano())).toPlainString();
    }
}
