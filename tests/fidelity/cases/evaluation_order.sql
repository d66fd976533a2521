-- Which rows fail, where either engine's optimizer could skip a part of the expression.
concat(s, CAST(CAST(num AS int) AS string))
concat(CAST(NULL AS string), CAST(num AS int))
concat(CAST(num AS int), s)
concat(CAST(num AS int), CAST(NULL AS string))
s || (i+i2)
concat(array(i+1), IF(b, NULL, array(i2+1)))
1L = -5L - l
i + 1 > 5
i * 2 = 3
CAST(i + 1 AS bigint) > 5000000000
i + 1 IN (1, 2)
(i + 1) IS NULL
(i + i2) * 0
(i + i2) + 0
(i + 1) - 1
(i + 5) + (-5)
-(-i)
(i + 1) + i2
(i * 2) * i2
1 + (i + i2)
(i * 100) * 0
((i + 1) + i2) + 1
(i + 5) + (1 - 6)
(l + 5) + (-5)
(i + 5) + (-5L)
try_add(i + 5, -5)
try_add(i + 5, i2)
try_add(i, 5) + i2
try_add(i, i2) + 1
try_add(i, i2) + n
try_multiply(l * 2, i) * 3
try_add(num, 1) + l
(num + 1) + l
(i - 5) + 5
transform(array(i), x -> (x + 1) + i2)
SELECT (a + 1) + c FROM VALUES (1, 2) AS t(a, c) GROUP BY a + 1, c
(i + i2 > 0) AND false
(i + i2 > 0) OR true
(i + i2 > 0) AND (1 = 2)
(i + i2 > 0) AND CAST(NULL AS boolean)
(i + i2 > 0) OR ('a' = CAST(NULL AS string))
(i + i2) <=> (i + i2)
(i + i2) = (i + i2)
if(i + i2 > 0, n, n)
if(i + i2 > 0, 1, 1)
nvl2(i + i2, 'a', 'a')
CASE WHEN i + i2 > 0 THEN 1 WHEN b THEN 1 ELSE 1 END
CASE WHEN i + i2 > 0 THEN CAST(NULL AS int) END
CASE WHEN i + i2 > 0 THEN 1 WHEN b THEN 2 ELSE 2 END
CASE WHEN b THEN 1 WHEN i + i2 > 0 THEN 2 ELSE 2 END
coalesce(i + i2, 1) IS NULL
hash(i + i2) IS NOT NULL
concat_ws(',', CAST(i + i2 AS string)) IS NULL
((i + i2) IS NULL) IS NULL
isnan(CAST(num AS double)) IS NULL
array(i + i2, 1)[1]
get(array(i + i2, 1), 1)
element_at(array(i + i2, 1), 2)
size(array(i + i2, 1))
named_struct('x', i + i2, 'y', 1).y
upper(lower(s))
lower(upper(s))
(ti + ti) > 1000
(ti + ti) = 1000
(i + i2) < 4000000000
(i + i2) = 4000000000
(i + i2) = 0.5
(i + i2) IN (4000000000, 5000000000)
CAST(num AS int) = 4000000000
CAST(num AS int) = 0.5
nullif(i + i2, CAST(NULL AS int))
nullif(CAST(NULL AS int), i + i2)
greatest(i + i2, CAST(NULL AS int))
right(CAST(NULL AS string), i + i2)
right(s, i + i2)
left(CAST(i + i2 AS string), 0)
right(CAST(i + i2 AS string), 0)
repeat(CAST(i + i2 AS string), 0)
CAST(i + i2 AS string) LIKE '%'
contains(CAST(i + i2 AS string), '')
startswith(CAST(i + i2 AS string), '')
replace(CAST(i + i2 AS string), '', 'a')
(i + i2) % 1
(i + i2) div 1
abs(i) >= 0
abs(i) IS NULL
(- i) IS NULL
(- i) > 5
abs(i) < -1
pow(i + i2, 0)
if(b, i + i2, 0) + if(b, i + i2, 1)
concat_ws(CAST(NULL AS string), CAST(i + i2 AS string))
concat_ws(s2, CAST(i + i2 AS string))
coalesce(i, 1 div 0)
coalesce(1, i + i2)
if(b, 1, 2147483647) + 1
concat(CAST(i + i2 AS string), CASE WHEN false THEN s END)
concat(CAST(i + i2 AS string), upper(CAST(NULL AS string)), s)
concat(CAST(i + i2 AS string), s || CAST(NULL AS string))
(i + i2 > 0) AND NOT (i + i2 > 0)
b AND (b OR i + i2 > 0)
(i + i2 > 0 OR b) AND b
(i + i2) BETWEEN 5 AND 1
months_between(ts, date_add(dt, i + i2))
make_date(2024, n, i + i2)
timestampadd(HOUR, i + i2, ts)
upper(lower(upper(s)))
lower(upper('ß'))
SELECT (sum(a) <=> sum(a)) AS same, coalesce(max(a), 0) IS NULL AS absent FROM VALUES (1), (2) AS t(a)
l + nullif(CAST(f AS bigint), n)
n / nullif(CAST(num AS int), 0)
nullif(CAST(num AS int), 0) / n
num RLIKE '^[0-9]{1,3}$' AND CAST(num AS int) BETWEEN 1 AND 50
CASE WHEN num RLIKE '^[0-9]{1,3}$' THEN n + nullif(CAST(num AS int), 0) END
coalesce(n, nullif(CAST(num AS int), 0))
if(b, n + nullif(CAST(num AS int), 0), 1)
n + nullif(CAST(num AS int), CAST(NULL AS int))
transform(array(n), x -> x + nullif(CAST(num AS int), 0))
(coalesce(num, '') = 1) IS NULL
SELECT t FROM (SELECT substr('x7', id + 1, 1) AS t FROM range(2)) WHERE t RLIKE '^[0-9]$' AND CAST(t AS int) BETWEEN 1 AND 50
ceil(try_add((nvl2(d2, n, i2) * 100), greatest(pmod(i2, 10), element_at(array(1, 2, 3), 0))))
try_divide((1 / (-2.50 / round(1.25, -1))), 0)
if(nvl2(make_date(2024, -1, 5), b, b2), l, (l * 10))
(CASE WHEN (d2 = trim('2.5')) THEN (2 - (l + ti)) END = CAST(abs(0.5) AS string))
abs(ceil(((big + n2) % (big * m2))))
(concat_ws(coalesce(try_element_at(array('a', 'b'), 0), regexp_replace('l W', '\\s+', '-')), num, CAST(NULL AS string)) IS NOT NULL)
(m2 - (-5L / pmod(element_at(array(1, 2, 3), 0), weekofyear(dt2))))
((l * (datediff(dt2, '2024-02-29') | aggregate(array(1, 2, 3), 0, (total, x) -> total + x))) + weekofyear(dt))
(CAST(m AS int) | aggregate(array(2, NULL, 2), 0, (total, x) -> total + x))
(2 BETWEEN d2 AND nullif(((-2.50 / m) + (ti % ti)), -2.50))
nvl2(nvl(ltrim(element_at(array(2, NULL, 2), 5)), left(regexp_extract(s2, '\\d+', 0), 2)), dt2, dt)
abs((nullif(crc32(','), (l + n)) - ((m * l) / CASE WHEN false THEN n END)))
replace(coalesce(CASE WHEN true THEN s WHEN false THEN try_element_at(array('o', NULL, ''), n2) ELSE ' ' END, array_join(array_remove(array('a', 'b'), num), s)), ',', concat(array_join(array('a', 'b'), s), (CAST(0.5 AS string) + (n2 | n2))))
((i / coalesce(CAST(num AS decimal(12,2)), (l + 1))) % l)
(element_at(array(2, NULL, 2), 5) IS NOT NULL)
nvl2(hash(try_element_at(array('a', 'b'), n2), levenshtein(s, s2)), CAST(coalesce(DATE '2024-02-29', DATE '2024-02-29') AS timestamp), TIMESTAMP '2001-09-09 01:46:40.25')
((big - d2) + try_divide(m, (- try_element_at(array(1, 2, 3), 0))))
(try_divide(TRY_CAST(d2 AS decimal(6,3)), floor(big)) % abs(big))
if(b, n + element_at(array(1), 0), 1)
array_except(array(CAST(i + i2 AS string)), array_remove(array('a'), s))
:set spark.sql.ansi.enabled=false
try_add(i + 5, i2)
try_add(i, 5) + i2
(coalesce(num, '') = 1) IS NULL
