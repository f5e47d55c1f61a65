-- uuid
select '{A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11}'::uuid, 'a0ee-bc99-9c0b-4ef8-bb6d-6bb9-bd38-0a11'::uuid, uuid_send('a0eebc999c0b4ef8bb6d6bb9bd380a11'), sign(uuid_cmp('00000000000000000000000000000001', '00000000000000000000000000000100'))
select 'a0eebc999c0b4ef8bb6d6bb9bd380a11-'::uuid
select '{a0eebc999c0b4ef8bb6d6bb9bd380a11'::uuid
select 'a0-eebc999c0b4ef8bb6d6bb9bd380a11'::uuid
select gen_random_uuid() <> gen_random_uuid(), gen_random_uuid()::text ~ '^.{14}4.{4}[89ab]'
select uuid_extract_version(x), uuid_extract_timestamp(x) from unnest(array['c232ab00-9414-11ec-b3c8-9f6bdeced846', '017f22e2-79b0-7cc3-98c4-dc0c0c07398f', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '11111111-1111-1111-1111-111111111111']::uuid[]) x
select uuid_extract_version(uuidv7()), uuidv7() < uuidv7(), uuid_extract_timestamp(uuidv7('-2 days')) between now() - interval '49 hours' and now() - interval '47 hours'
-- inet and cidr
select x, host(x), text(x), abbrev(x), masklen(x), family(x), network(x), broadcast(x), netmask(x), hostmask(x), x::cidr, abbrev(x::cidr), ~x, set_masklen(x, 9), set_masklen(x, -1), set_masklen(x::cidr, 3), inet_send(x), cidr_send(x::cidr) from unnest(array['10.1.2.3', '10.1.2.3/0', '192.168.1.200/26', '10/8', '1.2.3.4.', '::', '::1/127', '1:0:0:2::/64', 'fe80::1/10', '::ffff:1.2.3.4/120', '::1.2.3.4', '1:2:3:4:5:6:7:8']::inet[]) x
select unnest(array['10', '128', '192.1', '224', '225', '240', '10.1.2', '0x0a8', '10/16', '010.0.0.0/08', '1::/16']::cidr[])
select '10.1'::inet
select '10/16'::inet
select '1.2.3.256'::inet
select '1.2.3.4/33'::inet
select '1::2::3'::inet
select '::1/0128'::inet
select ' 1.2.3.4'::inet
select '10.0.0.1/8'::cidr
select set_masklen('1.2.3.4'::inet, 33)
select a << b, a <<= b, a >> b, a >>= b, a && b, a < b, a = b, sign(network_cmp(a, b)), network_smaller(a, b), network_larger(a, b), inet_same_family(a, b) from (values ('10.1.0.0/16'::inet, '10.0.0.9/8'::inet), ('10.0.0.1/8', '10.0.0.2/8'), ('11.0.0.0/8', '10.1.1.1'), ('::/0', '0/0'), ('::/0', '1::')) v(a, b)
select a & b, a | b, inet_merge(a, b), a - b, a + 300, a - 1, 1 + a from (values ('10.1.2.3/16'::inet, '10.9.0.255/24'::inet), ('1::5', '1::ffff:0/100')) v(a, b)
select string_agg(x::text, ' ' order by x), string_agg(x::cidr::text, ' ' order by x::cidr), min(x), max(x) from unnest(array['10.0.0.9/8', '10.0.0.0/16', '::', '9.9.9.9', '10.0.0.1/8']::inet[]) x
select '255.255.255.255'::inet + 1
select '::'::inet - 1
select '1::'::inet - '::'::inet
select '::1'::inet & '1.1.1.1'::inet
select inet_merge('::1', '1.1.1.1')
-- macaddr and macaddr8
select unnest(array['8:0:2b:1:2:A', '08-00-2b-01-02-03', '08002b:010203', '08002b-010203', '0800.2b01.0203', '0800-2b01-0203', ' 08002b010203 ']::macaddr[])
select '08:00:2b:01:02'::macaddr
select '08:00:2b:01:02:100'::macaddr
select unnest(array['08:00:2b:01:02:03', ' 08002b0102030405  ', '0800.2b01.0203.0405']::macaddr8[])
select '08:00-2b:01:02:03'::macaddr8
select '08:00:2b:01:02:03:04'::macaddr8
select ~a, a & b, a | b, trunc(a), a < b, macaddr_cmp(a, b), a::macaddr8, a::macaddr8::macaddr, macaddr_send(a) from (values ('08:00:2b:01:02:03'::macaddr, 'f0:0f:ff:00:00:01'::macaddr)) v(a, b)
select ~a, a & b, a | b, trunc(a), a < b, macaddr8_cmp(a, b), macaddr8_set7bit(a), macaddr8_send(a) from (values ('08:00:2b:01:02:03:04:05'::macaddr8, 'f0:0f:ff:00:00:01'::macaddr8)) v(a, b)
select '08:00:2b:01:02:03:04:05'::macaddr8::macaddr
