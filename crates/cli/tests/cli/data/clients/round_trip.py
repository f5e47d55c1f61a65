"""Prints what asyncpg, which speaks binary, gets from the server that PGHOST and PGPORT name."""

import asyncio
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from ipaddress import ip_interface, ip_network
from uuid import UUID

import asyncpg
from asyncpg import BitString, Range

EAST = timezone(timedelta(hours=5, minutes=30))
MOMENT = datetime(2024, 2, 29, 23, 59, 58, 123456, EAST)
LOCAL = MOMENT.replace(tzinfo=None)
NUMBERS = ["0", "0.000", "-12345.678900", "1e40", "1e-30", "NaN"]
VALUES = {
    "bool": [True, False],
    "int2": [-32768, 7],
    "int4": [-(2**31), 7],
    "int8": [2**63 - 1],
    "oid": [2**32 - 1],
    "float4": [1.5, float("-inf")],
    "float8": [-0.0, 1e-300, float("nan")],
    "numeric": [Decimal(text) for text in NUMBERS],
    "numeric(5, 2)": [Decimal("1.005"), Decimal(1000)],
    "money": ["$1.50"],
    "text": ["", "Zoë 🐘", "nul\0"],
    "varchar(3)": ["abcdef"],
    "char(4)": ["a"],
    "name": ["short", "n" * 70],
    '"char"': [b"x"],
    "bytea": [b"", b"\0\xff"],
    "date": [date(1999, 12, 31), date.max, date.min],
    "time": [time(23, 59, 59, 999999)],
    "timetz": [time(1, 2, 3, tzinfo=EAST)],
    "timestamp": [LOCAL, datetime.max],
    "timestamptz": [MOMENT],
    "timestamptz(1)": [MOMENT],
    "interval": [timedelta(days=-3, microseconds=5)],
    "uuid": [UUID(int=2**100 + 5)],
    "json": ['{"b": 1,  "a": [null]}', "{"],
    "jsonb": ['{"b": 1.50,  "a": [null]}', "{"],
    "jsonpath": ["$.a[*] ? (@ > 1)"],
    "inet": [ip_interface("192.0.2.1/24"), ip_interface("2001:db8::1")],
    "cidr": [ip_network("192.0.2.0/24")],
    "macaddr": ["08:00:2b:01:02:03"],
    "bit(3)": [BitString("101")],
    "varbit": [BitString("101000011"), BitString("")],
    "point": [(1.5, -2)],
    "box": [((0, 0), (1, 2))],
    "lseg": [((0, 0), (1, 2))],
    "line": [(1, 2, 3)],
    "path": [asyncpg.Path((0, 0), (1, 2))],
    "polygon": [asyncpg.Polygon((0, 0), (1, 2), (3, 0))],
    "circle": [((0, 0), 2)],
    "tid": [(7, 3)],
    "xid": [7],
    "xid8": [2**40],
    "pg_lsn": [2**33 + 1],
    "pg_snapshot": [(10, 20, (12, 15))],
    "regclass": ["orders"],
    "tsvector": ["a:1 b:2A"],
    "int4range": [Range(1, 5, upper_inc=True), Range(empty=True), Range(5, 1)],
    "numrange": [Range(None, Decimal("1.5"))],
    "daterange": [Range(date(2024, 1, 1), None, lower_inc=False)],
    "tstzrange": [Range(MOMENT, None)],
    "int4multirange": [[Range(4, 9), Range(1, 5)], []],
    "int4[]": [[], [[1, None], [3, 4]]],
    "citext": ["MiXed"],
    "status": ["paid", "lost"],
    "money_amount": [Decimal("1.005"), Decimal(-1)],
    "address": [("High St", None, 3), ("x", "longer than ten", 1)],
}


async def show(pool, sql, *parameters):
    try:
        found = [tuple(row) for row in await pool.fetch(sql, *parameters)]
    except asyncpg.PostgresError as error:
        found = error.sqlstate
    print(sql, plain(found))


def plain(value):
    """Without the addresses that some of asyncpg's classes print."""
    if isinstance(value, asyncpg.Path):
        return value.points
    return [plain(it) for it in value] if type(value) in (list, tuple) else value


async def main():
    pool = await asyncpg.create_pool(user="postgres", min_size=2, max_size=3)
    async with pool.acquire() as connection:
        for name, values in VALUES.items():
            sql = f"select $1::{name}, $1::{name}::text"
            for value in [*values, None]:
                await show(connection, sql, value)
            if name in ("text", "numeric", "uuid", "timestamptz", "status", "address"):
                await show(connection, f"select $1::{name}[]", [values[0], None])
        async with connection.transaction(isolation="repeatable_read", readonly=True):
            rows = connection.cursor("select * from events order by at", prefetch=7)
            print([tuple(row) async for row in rows])
    await show(pool, "select * from customers where id = any($1) order by id", [1, 21])
    await show(pool, "select * from orders where state = any($1) order by id", ["new"])
    await show(pool, "select * from unnest($1::int[], $2::text[])", [1, 2], ["a"])
    await show(pool, "select id from customers where email = $1", "user3@EXAMPLE.org")
    await show(pool, "select e, (at, 1) from events e order by at limit $1", 2)
    sql = "select sum(total) from orders where customer = $1"
    print(await asyncio.gather(*(pool.fetchval(sql, n) for n in range(12))))
    await pool.close()


asyncio.run(main())
