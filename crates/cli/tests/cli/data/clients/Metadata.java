import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.*;

/** Prints what JDBC learns from the server at the URL given. */
public class Metadata {
    interface Call {
        ResultSet get() throws SQLException;
    }

    static void show(String title, Call call) throws SQLException {
        System.out.println("-- " + title);
        try (ResultSet rows = call.get()) {
            ResultSetMetaData columns = rows.getMetaData();
            List<String> lines = new ArrayList<>();
            while (rows.next()) {
                StringBuilder line = new StringBuilder();
                for (int at = 1; at <= columns.getColumnCount(); at++) {
                    Object value = rows.getObject(at);
                    line.append(value instanceof byte[] ? Arrays.toString((byte[]) value) : value).append("|");
                }
                lines.add(line.toString());
            }
            // The driver asks for these in no order.
            if (title.equals("types")) {
                Collections.sort(lines);
            }
            lines.forEach(System.out::println);
        }
    }

    static void showCatalog(DatabaseMetaData meta) throws SQLException {
        show("catalogs", meta::getCatalogs);
        show("schemas", meta::getSchemas);
        show("tables", () -> meta.getTables(null, "public", "%", null));
        show("columns", () -> meta.getColumns(null, "public", "%", "%"));
        for (String table : List.of("customers", "orders", "events")) {
            show("primary key", () -> meta.getPrimaryKeys(null, "public", table));
            show("imported keys", () -> meta.getImportedKeys(null, "public", table));
            show("exported keys", () -> meta.getExportedKeys(null, "public", table));
            show("indexes", () -> meta.getIndexInfo(null, "public", table, false, true));
        }
        show("row identifier", () -> meta.getBestRowIdentifier(null, "public", "orders", 0, true));
        show("privileges", () -> meta.getTablePrivileges(null, "public", "orders"));
        show("functions", () -> meta.getFunctions(null, "public", "gross"));
        show("arguments", () -> meta.getFunctionColumns(null, "public", "orders_of", "%"));
        show("own types", () -> meta.getUDTs(null, "public", "%", null));
        show("types", meta::getTypeInfo);
    }

    public static void main(String[] arguments) throws SQLException {
        try (Connection connection = DriverManager.getConnection(arguments[0], "postgres", "sesame")) {
            showCatalog(connection.getMetaData());
            PreparedStatement prepared = connection.prepareStatement(
                "select * from orders o join customers c on c.id = o.customer"
                    + " where c.id = ? and total > ? and placed > ? and name <> ? and o.id <> all(?) order by o.id");
            // From the fifth run on, the statement is a named one and its results are binary.
            for (int customer = 1; customer <= 8; customer++) {
                prepared.setInt(1, customer);
                prepared.setBigDecimal(2, new BigDecimal("90.5"));
                prepared.setObject(3, OffsetDateTime.parse("2024-03-02T00:00+02:00"));
                prepared.setString(4, "nobody");
                prepared.setArray(5, connection.createArrayOf("int8", new Long[] {100L, 101L}));
                show("prepared", prepared::executeQuery);
            }
            ResultSetMetaData columns = prepared.getMetaData();
            for (int at = 1; at <= columns.getColumnCount(); at++) {
                System.out.println(List.of(
                    columns.getColumnLabel(at), columns.getTableName(at), columns.getColumnTypeName(at),
                    columns.getPrecision(at), columns.getScale(at), columns.isNullable(at), columns.isAutoIncrement(at)));
            }
            connection.setAutoCommit(false);
            connection.setReadOnly(true);
            connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
            Statement fetched = connection.createStatement();
            fetched.setFetchSize(7);
            show("fetched", () -> fetched.executeQuery("select * from events order by at"));
            System.out.println(List.of(connection.getTransactionIsolation(), connection.getSchema(), connection.isValid(60)));
            connection.commit();
        }
    }
}
