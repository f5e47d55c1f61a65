"""Prints what SQLAlchemy and pandas learn from the server that PGHOST and PGPORT name."""

import warnings

import pandas
import sqlalchemy
from sqlalchemy.schema import CreateTable

warnings.filterwarnings("ignore", "Did not recognize type")
engine = sqlalchemy.create_engine("postgresql+psycopg://postgres@/postgres")
inspector = sqlalchemy.inspect(engine)
print(inspector.get_schema_names(), inspector.get_enums(), inspector.get_domains())
print(sorted(inspector.get_table_names()), sorted(inspector.get_sequence_names()))
print(inspector.get_view_names(), inspector.get_view_definition("spending"))
for part in (
    "columns",
    "pk_constraint",
    "foreign_keys",
    "indexes",
    "unique_constraints",
    "check_constraints",
    "table_comment",
):
    for table, found in sorted(getattr(inspector, f"get_multi_{part}")().items()):
        print(part, table, found)

metadata = sqlalchemy.MetaData()
metadata.reflect(engine, views=True)
orders, customers = metadata.tables["orders"], metadata.tables["customers"]
print(CreateTable(orders).compile(engine))
chosen = (
    sqlalchemy.select(customers.c.email, customers.c.profile["n"], orders)
    .join(orders)
    .where(orders.c.state.in_(["paid", "sent"]), customers.c.name.ilike("%1%"))
    .order_by(orders.c.id)
    .limit(20)
)
for source in (chosen, "orders", "events_2024", "select * from spending order by id"):
    frame = pandas.read_sql(source, engine)
    print(frame.dtypes, frame.to_csv())
with engine.connect().execution_options(stream_results=True) as connection:
    print([len(rows) for rows in connection.execute(chosen).partitions(6)])
