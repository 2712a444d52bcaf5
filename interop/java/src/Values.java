import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.paimon.data.*;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.types.*;

/** Converts between Paimon's values and the JSON form that the Go package documents on Row. */
final class Values {
    private static final HexFormat HEX = HexFormat.of();
    private static final BigInteger NANOS_PER_MILLI = BigInteger.valueOf(1_000_000);

    private Values() {}

    static Object decode(DataType type, JsonNode json) {
        if (json.isNull()) {
            return null;
        }
        String text = json.asText();
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> Boolean.valueOf(text);
            case TINYINT -> Byte.valueOf(text);
            case SMALLINT -> Short.valueOf(text);
            case INTEGER, DATE, TIME_WITHOUT_TIME_ZONE -> Integer.valueOf(text);
            case BIGINT -> Long.valueOf(text);
            case FLOAT -> Float.intBitsToFloat(HexFormat.fromHexDigits(text));
            case DOUBLE -> Double.longBitsToDouble(HexFormat.fromHexDigitsToLong(text));
            case DECIMAL -> decimal((DecimalType) type, new BigInteger(text));
            case CHAR, VARCHAR -> BinaryString.fromString(text);
            case BINARY, VARBINARY -> HEX.parseHex(text);
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE -> timestamp(new BigInteger(text));
            case ARRAY -> decodeArray(((ArrayType) type).getElementType(), json);
            case VECTOR -> {
                DataType element = ((VectorType) type).getElementType();
                yield BinaryVector.fromInternalArray(decodeArray(element, json), element);
            }
            case MAP, MULTISET -> decodeMap(asMap(type), json);
            case ROW -> decodeRow((RowType) type, json);
            default -> throw new IllegalArgumentException("no JSON form for " + type);
        };
    }

    static GenericRow decodeRow(RowType type, JsonNode json) {
        GenericRow row = new GenericRow(type.getFieldCount());
        for (int i = 0; i < row.getFieldCount(); i++) {
            row.setField(i, decode(type.getTypeAt(i), json.required(i)));
        }
        return row;
    }

    private static GenericArray decodeArray(DataType element, JsonNode json) {
        List<Object> values = new ArrayList<>();
        json.forEach(value -> values.add(decode(element, value)));
        return new GenericArray(values.toArray());
    }

    private static GenericMap decodeMap(MapType type, JsonNode json) {
        Map<Object, Object> map = new LinkedHashMap<>();
        json.forEach(pair -> map.put(decode(type.getKeyType(), pair.get(0)), decode(type.getValueType(), pair.get(1))));
        return new GenericMap(map);
    }

    private static Decimal decimal(DecimalType type, BigInteger unscaled) {
        return Decimal.fromBigDecimal(new BigDecimal(unscaled, type.getScale()), type.getPrecision(), type.getScale());
    }

    private static Timestamp timestamp(BigInteger nanos) {
        BigInteger within = nanos.mod(NANOS_PER_MILLI);
        return Timestamp.fromEpochMillis(nanos.subtract(within).divide(NANOS_PER_MILLI).longValueExact(), within.intValue());
    }

    private static MapType asMap(DataType type) {
        return type instanceof MultisetType set ? new MapType(set.getElementType(), new IntType(false)) : (MapType) type;
    }

    static Object encode(DataType type, Object value) {
        if (value == null) {
            return null;
        }
        return switch (type.getTypeRoot()) {
            case FLOAT -> HEX.toHexDigits(Float.floatToIntBits((Float) value));
            case DOUBLE -> HEX.toHexDigits(Double.doubleToLongBits((Double) value));
            case DECIMAL -> ((Decimal) value).toBigDecimal().unscaledValue().toString();
            case BINARY, VARBINARY -> HEX.formatHex((byte[]) value);
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE -> nanos((Timestamp) value).toString();
            case ARRAY -> encodeArray(((ArrayType) type).getElementType(), (InternalArray) value);
            case VECTOR -> encodeArray(((VectorType) type).getElementType(), (InternalArray) value);
            case MAP, MULTISET -> encodeMap(asMap(type), (InternalMap) value);
            case ROW -> encodeRow((RowType) type, (InternalRow) value);
            default -> value.toString();
        };
    }

    static List<Object> encodeRow(RowType type, InternalRow row) {
        List<Object> values = new ArrayList<>();
        for (int i = 0; i < type.getFieldCount(); i++) {
            // The getter of a NOT NULL type would hide a stored NULL.
            DataType field = type.getTypeAt(i).nullable();
            values.add(encode(field, InternalRow.createFieldGetter(field, i).getFieldOrNull(row)));
        }
        return values;
    }

    private static List<Object> encodeArray(DataType element, InternalArray array) {
        InternalArray.ElementGetter getter = InternalArray.createElementGetter(element.nullable());
        List<Object> values = new ArrayList<>();
        for (int i = 0; i < array.size(); i++) {
            values.add(encode(element, getter.getElementOrNull(array, i)));
        }
        return values;
    }

    private static List<Object> encodeMap(MapType type, InternalMap map) {
        List<Object> keys = encodeArray(type.getKeyType(), map.keyArray());
        List<Object> values = encodeArray(type.getValueType(), map.valueArray());
        List<Object> pairs = new ArrayList<>();
        for (int i = 0; i < keys.size(); i++) {
            pairs.add(new Object[] {keys.get(i), values.get(i)});
        }
        return pairs;
    }

    private static BigInteger nanos(Timestamp time) {
        return BigInteger.valueOf(time.getMillisecond())
                .multiply(NANOS_PER_MILLI)
                .add(BigInteger.valueOf(time.getNanoOfMillisecond()));
    }
}
