"""Drives a server with psycopg, and prints what it gets. Takes a connection string."""

import sys

import psycopg

QUERIES = [
    ("select id, small, big, r::text, p, t, c, v, m::text, day, at, atz, u, b, bytes, list, doc from edges where id <= %s order by id", (4,)),
    ("select count(*), sum(price) from items where label = %s and made > %s", ("item 7", "2020-06-01")),
    ("select id from items where id = any(%s) order by id", ([5, 97, 6],)),
]

with psycopg.connect(sys.argv[1], options="-c TimeZone=UTC") as connection:
    for binary in (False, True):
        for sql, values in QUERIES:
            for _ in range(2):
                cursor = connection.cursor(binary=binary).execute(sql, values, prepare=True)
                print([column.type_code for column in cursor.description], cursor.fetchall())
    try:
        connection.execute("select * from nowhere")
    except psycopg.errors.UndefinedTable:
        connection.rollback()
        print(connection.execute("select 1").fetchall())
