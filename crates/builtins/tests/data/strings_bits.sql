select b'101', x'1F', 'b01'::varbit, 'Xa'::varbit, ''::varbit, '101'::bit(5), '101'::bit(2), b'101'::varbit(2), b'1'::varbit(2), bit_send(b'101'), varbit_send(b'')
select '12'::varbit
select 'xg'::varbit
select bit_in('101', 0, 2)
select varbit_in('101', 0, 2)
select pg_catalog."bit"(b'101', 2, false)
select length(x), octet_length(x), bit_length(x), bit_count(x), ~x, x || x, x << 1, x >> 3, x << -1, x >> -2147483648, x << 99, x::"bit"::int, x::"bit"::int8, substring(x from 2), substring(x from 0 for 3), position(b'01' in x), position(b'' in x), overlay(x placing b'11' from 2), overlay(x placing b'1' from 2 for 0) from (values (b''::varbit), (b'1'), (b'110010101'), (x'ffffffff')) v(x)
select b'1100' & b'1010', b'1100' | b'1010', b'1100' # b'1010', get_bit(b'010', 1), set_bit(b'010', 2, 1), 5::bit(3), 5::bit(2), 5::bit, (-2)::bit(70), 5::int8::bit(66)
select b'1' & b'10'
select get_bit(b'1', 1)
select set_bit(b'1', 0, 2)
select x'1ffffffff'::int
select substring(b'1' from 1 for -1)
select string_agg(x::text, ',' order by x), count(distinct x) from unnest(array[b'1', b'0', b'', b'00', b'000000000', b'10', b'000000001', b'1']::varbit[]) x
select b'01' < b'1', b'0' = b'00', sign(bitcmp(b'0', b'00')), sign(varbitcmp(b'1', b'01')), bit_and(x), bit_or(x), bit_xor(x) from (values (b'110'), (b'011')) v(x)
