// Writes java-pages.parquet. Run it with Paimon 2.0 and Hadoop on the class path:
//   java -cp 'LIB/*' Pages.java java-pages.parquet
import org.apache.paimon.data.*;
import org.apache.paimon.format.*;
import org.apache.paimon.fs.*;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.options.Options;
import org.apache.paimon.types.*;

public class Pages {
    public static void main(String[] args) throws Exception {
        RowType type = RowType.builder()
                .field("id", DataTypes.BIGINT().notNull())
                .field("sparse", DataTypes.INT())
                .field("nan", DataTypes.DOUBLE())
                .field("long", DataTypes.STRING())
                .field("amount", DataTypes.DECIMAL(30, 2))
                .field("tags", DataTypes.ARRAY(DataTypes.INT()))
                .build();
        Options options = new Options();
        options.set("parquet.page.row.count.limit", "100");
        try (PositionOutputStream out = LocalFileIO.create().newOutputStream(new Path(args[0]), true);
                FormatWriter writer = FileFormat.fromIdentifier("parquet", options).createWriterFactory(type).create(out, "zstd")) {
            for (int i = 0; i < 600; i++) {
                writer.addElement(GenericRow.of(
                        i - 300L,
                        i / 200 == 1 || i % 3 == 0 ? null : i % 11,
                        i / 100 == 2 ? Double.NaN : i % 7,
                        BinaryString.fromString(i / 50 + "\u00e9".repeat(40) + i),
                        Decimal.fromBigDecimal(java.math.BigDecimal.valueOf(i * 7 - 2000, 2), 30, 2),
                        i % 5 == 0 ? null : new GenericArray(java.util.stream.IntStream.range(i, i + i % 4).toArray())));
            }
        }
    }
}
