-- Ten times the rows of orders, to show that memory does not grow with a table.
create table orders_x10 with (autovacuum_enabled = false) as select orders.* from orders, generate_series(1, 10);
