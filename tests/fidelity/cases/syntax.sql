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
