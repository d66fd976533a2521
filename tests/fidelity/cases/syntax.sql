-- The grammar of expressions, constants and types.
:column end int = NULL ;; 1
:column order int = 2
:column left int = 3
:column values array<int> = array(4)
:column interval int = 5
:column user int = 6
:column date int = 7
:column from int = 8
end + order * left - values[0] + interval + user + date + from
CASE WHEN end = 1 THEN end ELSE order END
left('abcd', left)
SELECT end, order, date, left, values, interval, user, top, key, current_date FROM (SELECT 1 end, 2 order, 3 date, 4 left, 5 values, 6 interval, 7 user, 8 top, 9 AS key, 10 current_date)
SELECT 1 AS from, 2 AS `a``b c`, 3 limit, 4 1st
SELECT -128Y, 1S, 1L, 1.5BD, 1e2BD, 1F, 0.1f, 1D, 1e2, 1., .5, 0.00, 00012.50, -2147483648, 2147483648, - 1, -9223372036854775808, 9223372036854775808
128Y
1.5L
1e400
1e39F
123456789012345678901234567890123456789
1e99999999999999999999BD
0x1F
1_000
'a''b' "c""e" 'f'
'\%\_\z\Z\0\b\101\u00e9\U0001F600\uD83D\uDE00\f\400\x41\\'
r'a\z' 'c'
X'1F0'
X'g'
DATE '2024-2-9'
DATE '2023-02-29'
TIMESTAMP '2024-02-29 01:02:03.5+01:00'
TIMESTAMP_NTZ '2024-02-29'
TIMESTAMP_LTZ '2024'
int '1'
1 | 2 ^ 3 & 4 << 1 + 1
2 * 3 || 4
1 || 2 + 3
- -n * ~n
-1::string
1 < 2 = true
NOT n = 1 AND n !> 3 OR n !< 20
NOT NOT n IS NULL
(!b)
1 = 1 IN (true)
1 IS NULL = false
n IS UNKNOWN
s NOT LIKE ALL ('a%', '%d')
s ILIKE ANY ('A', 'h%')
s NOT RLIKE 'o'
s LIKE '%/_' ESCAPE '/'
concat(trim(BOTH FROM s), trim('a' FROM s), trim(LEADING 'H' FROM s), trim(TRAILING FROM s))
concat(substring(s FROM 2 FOR 3), position('o' IN s), overlay(s PLACING 'x' FROM 2 FOR 1))
extract(year FROM dt)
(1, n AS z).z
(1 AS z)
`abs`(ALL n)
1 /* one /* nested */ two */ + 2 -- three
concat(typeof(cast(NULL AS dec(3))), typeof(cast(NULL AS numeric)), typeof(cast(NULL AS long)), typeof(cast('abc' AS varchar(2))))
cast(NULL AS struct<p int NOT NULL COMMENT 'x', `q r`: map<string, array<interval day to second>>>)
cast(1 AS varchar)
cast(1 AS text)
cast(1 AS int(3))
cast(1 AS decimal(39))
cast(1 AS interval month to day)
n:z
n +
INTERVAL '1 2' DAY TO
* 2
n = = 1
coalesce(n, )
coalesce(, n)
n IN ()
n IN (1, )
n BETWEEN 1
CASE END
CASE WHEN b THEN 1
[1, 2]
b && b2
n ** 2
'open
abs(n AS z)
SELECT 1, FROM range(1)
SELECT 1 AS é
SELECT 1 'a'
! s COLLATE UTF8_LCASE
! TIME '10:00:00'
! system.builtin.abs(n)
:reset
-- Generated names, and queries in extra parentheses
SELECT array(1,2)[1]
SELECT struct(m['a']) FROM (SELECT map('a',1) m)
SELECT struct(m['a'], r[0], r[0]+1, t.x, t['x'], m.a, k[1], q.x, m[z]) v FROM (SELECT map('a',1) m, array(1) r, struct(1 x) t, map(1,2) k, array(struct(1 x)) q, 'a' z)
SELECT m['a'], r[0], t.x, t['x'], m.a, q.x FROM (SELECT map('a',1) m, array(1) r, struct(1 x) t, map(1,2) k, array(struct(1 x)) q, 'a' z)
SELECT struct(a), struct(a, 1, a AS z), (a, a), named_struct('x', a) FROM (SELECT 1 a)
SELECT substr(a, 1), substr(a,1,2), substring(a,2), substring(a from 1 for 2) FROM (SELECT 'abc' a)
SELECT DATE '2020-01-01', TIMESTAMP '2020-01-01 01:00:00', TIMESTAMP_NTZ '2020-01-01 01:00:00', INTERVAL 1 DAY, INTERVAL 2 MONTH
SELECT a + 1, 1 + a, a - 1, a - a, a + INTERVAL 1 DAY, a - INTERVAL 1 DAY, a + INTERVAL 1 MONTH, a - INTERVAL 1 MONTH, a + INTERVAL 1 HOUR FROM (SELECT DATE '2020-01-01' a)
SELECT a - a, a + INTERVAL 1 DAY, a - INTERVAL 1 DAY, a + INTERVAL 1 MONTH, a - INTERVAL 1 MONTH, INTERVAL 1 HOUR + a FROM (SELECT TIMESTAMP '2020-01-01' a)
((SELECT 1 a UNION ALL SELECT 2)) ORDER BY a
((SELECT 1 a)) ORDER BY a
((SELECT 1 a)) LIMIT 1
(((SELECT 1 a)) ORDER BY a) UNION ALL ((SELECT 2))
SELECT * FROM (((SELECT 1 a)) ORDER BY a)
SELECT ((SELECT 1 a) ORDER BY a) z
SELECT 1 IN ((SELECT 1 a) ORDER BY a) z
SELECT 1 IN (((SELECT 1 a))) z, ((SELECT 2)) + 1 y, ((SELECT 1) UNION (SELECT 2) ORDER BY 1 LIMIT 1) x
((SELECT 1 a UNION ALL SELECT 2 LIMIT 1)) LIMIT 5
((SELECT 1 a UNION ALL SELECT 2) ORDER BY a DESC LIMIT 1) ORDER BY a LIMIT 5
array(1, 2)[1]
! SELECT window.start FROM VALUES (TIMESTAMP '2024-01-01') AS t(seen) GROUP BY window(seen, '5 minutes')
! localtime
-- Operators called as functions
`==`(n, n2)
`!`(b)
`when`(b, n, n2)
current_timestamp() = now()
-- The clauses after a call
SELECT a, sum(a) OVER (DISTRIBUTE BY a % 2 SORT BY a), count(*) OVER (CLUSTER BY a), max(a) OVER (w), min(a) OVER (ROWS 1 + 0 PRECEDING) z FROM VALUES (1) t(a) WINDOW w AS (ORDER BY a)
SELECT count(*) over, count(*) filter, count(*) within, count(*) ignore FROM range(2)
SELECT sum(id) OVER (w ORDER BY id) FROM range(2) WINDOW w AS (PARTITION BY id)
SELECT sum(id) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING) FROM range(2)
SELECT sum(id) OVER (ORDER BY id GROUPS 1 PRECEDING) FROM range(2)
SELECT sum(id) FILTER (id > 0) FROM range(2)
SELECT named_struct('x', 1).* FROM range(1)
SELECT s.a.b.c.d.e FROM (SELECT struct(struct(struct(struct(struct(1 e) d) c) b) a) s)
> SELECT id, -id AS all FROM range(3) ORDER BY all
SELECT 1 IN (SELECT 1) a, (1) IN (SELECT 1) b, (1, 2) IN (SELECT 1, 2) c
(1) UNION SELECT 1
