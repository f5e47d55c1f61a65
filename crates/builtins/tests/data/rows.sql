select ' (1,a b) '::pair, '(,)'::pair, '(1,"")'::pair, '( 2 ,"a""b"\,c\\)'::pair, row(1, null, '', 'a(', row('x y', array['"'])), row()
select '(1)'::pair
select '(1,a,b)'::pair
select '(1,"a)'::pair
select '(1,a) x'::pair
select '1,a'::pair
select '(x,a)'::pair
select '(1)'::record
select record_send('(1,)'::pair), record_send(row('a'::text, true))
select a *= b, a *<> b, a *< b, a *<= b, a *> b, a *>= b, btrecordimagecmp(a, b), btrecordcmp(a, b) from (values ('(1,a)'::pair, '(-1,a)'::pair), ('(1,)', '(1,)'), ('(1,a)', '(1,)'), ('(1,ab)', '(1,a)')) v(a, b)
select record_image_eq(row(1.0), row(1.00)), btrecordcmp(row(1.0), row(1.00)), btrecordcmp(row(1, 2), row(2))
select btrecordcmp(row(1), row(1, 2))
select btrecordcmp(row(1), row(1.0))
select num_nulls(1, null, 'a'), num_nonnulls(1, null, 'a'), num_nulls(variadic '{1,NULL}'::int[]), num_nonnulls(variadic null::int[])
-- Enums
select 'ok'::mood, enum_first(null::mood), enum_last('ok'::mood), enum_range(null::mood), enum_send('ok'::mood), enum_cmp('sad'::mood, 'happy')
select enum_range('ok'::mood, null), enum_range(null, 'ok'::mood), enum_range('happy'::mood, 'sad'), enum_range('ok'::mood, 'ok')
select 'OK'::mood
