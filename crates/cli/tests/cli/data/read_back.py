"""Reads a folder of exported files, and prints SQL that loads what was read into tables back_*.

Usage: read_back.py pyarrow|duckdb FOLDER

Values become PostgreSQL literals by their Arrow types alone. The server then parses them with each
column's real type, and so judges whether anything was lost on the way.
"""

import datetime
import sys
import uuid
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

DAY = 86_400_000_000


def quoted(text):
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def member(value):
    text = literal(value)
    return "" if text is None else quoted(text)


def calendar(days, rest=""):
    # Python's dates cover few years, and the calendar repeats every 400.
    cycles, days = divmod(days, 146_097)
    date = datetime.date(1970, 1, 1) + datetime.timedelta(days)
    year = date.year + 400 * cycles
    return f"{year if year > 0 else 1 - year:04}-{date:%m-%d}{rest}{'' if year > 0 else ' BC'}"


def clock(micros):
    seconds, fraction = divmod(abs(micros), 1_000_000)
    sign = "-" if micros < 0 else ""
    return f"{sign}{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:06}"


def interval(months, days, micros):
    return f"{months} mons {days} days {clock(micros)}"


def is_range(kind):
    return pa.types.is_struct(kind) and "lower_inc" in kind.names


def struct(value):
    if value.type.names == ["months", "days", "microseconds"]:
        return interval(*value.as_py().values())
    if not is_range(value.type):
        return "(" + ",".join(member(part) for part in value.values()) + ")"
    if value["empty"].as_py():
        return "empty"
    opener, closer = "(["[value["lower_inc"].as_py()], ")]"[value["upper_inc"].as_py()]
    return f"{opener}{member(value['lower'])},{member(value['upper'])}{closer}"


def literal(value):
    kind = value.type
    if not value.is_valid:
        return None
    if isinstance(kind, pa.BaseExtensionType):
        return literal(value.value)
    if pa.types.is_struct(kind):
        return struct(value)
    if pa.types.is_map(kind):
        return ",".join(f"{member(pair[0])}=>{member(pair[1]) or 'NULL'}" for pair in value.values)
    if pa.types.is_list(kind):
        return "{" + ",".join(member(item) or "NULL" for item in value.values) + "}"
    if pa.types.is_date32(kind):
        return calendar(value.value)
    if pa.types.is_timestamp(kind):
        assert kind.unit == "us"
        return calendar(value.value // DAY, f" {clock(value.value % DAY)}{'+00' if kind.tz else ''}")
    if pa.types.is_time64(kind):
        return clock(value.value)
    if pa.types.is_interval(kind):
        return interval(value.value.months, value.value.days, value.value.nanoseconds // 1000)
    if pa.types.is_fixed_size_binary(kind):
        return str(uuid.UUID(bytes=value.as_py()))
    if pa.types.is_binary(kind):
        return "\\x" + value.as_py().hex()
    return str(value.as_py())


def read(reader, path):
    if reader == "duckdb":
        return pa.table(duckdb.read_parquet(str(path)))
    table = pq.read_table(path) if path.suffix == ".parquet" else pa.ipc.open_file(path).read_all()
    table.validate(full=True)
    return table


def top_level(name, value):
    """Two types have lists that PostgreSQL does not write as arrays."""
    if value.is_valid and name.endswith("multirange"):
        return "{" + ",".join(literal(item) for item in value.values) + "}"
    if value.is_valid and name == "t_vector":
        return "[" + ",".join(literal(item) for item in value.values) + "]"
    return literal(value)


def main(reader, folder):
    for path in sorted(Path(folder).iterdir()):
        name, table = path.name.split(".")[1], read(reader, path)
        print(f"\\echo {name}: {', '.join(str(field.type) for field in table.schema)}")
        print(f"create table back_{name} (like {name}); copy back_{name} from stdin;")
        for row in zip(*table.columns, strict=True):
            texts = (top_level(name, value) for value in row)
            escapes = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"})
            print("\t".join("\\N" if text is None else text.translate(escapes) for text in texts))
        print("\\.")


main(*sys.argv[1:])
