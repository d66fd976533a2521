-- Comparisons, logic and the choice between values.
:column xs array<int> = NULL ;; array() ;; array(1) ;; array(1, NULL) ;; array(1, 2) ;; array(NULL)
:column xs2 array<bigint> = NULL ;; array(1, NULL) ;; array(1, 0)
:column pair struct<p:int,q:string> = NULL ;; (1, 'a') ;; (1, NULL) ;; (NULL, 'z')
:column fine decimal(38,30) = NULL ;; '1' ;; '1.000000000000000000000000000001'
i = i2
i <=> i2
i != l
d < d2
d = -0.0d
f = 0.1
f >= i2
m > 2.5
m <= 2.499
m = i2
i > 6.5
ti < 300
fine = 1
fine > l
s < s2
bin >= s2
b > b2
num = 12
num > 1.2
num = i2
num = b
dt >= '2024-02-29'
dt = '2024-2-29 10:00'
dt < ts2
dt = 'never'
ts > '2025-03-09'
ntz <= ts2
dt = 1
b = 1
NULL = NULL
xs = xs2
xs < xs2
xs <=> xs2
pair >= (1, 'a')
pair = (1, 'a')
pair IN ((1, 'a'), (NULL, 'z'))
(n, s2) IN ((1, 'a'), (2, 'o'))
map(1, n) = map(1, 1)
equal_null(s2, NULL)
i IN (1, 7, NULL)
i NOT IN (1, 2.5, 3000000000)
m IN (2.5, 0)
d IN (0, double('NaN'), 1, 2, 3, 4, 5)
num IN (12, 0)
s IN ('a', '', s2)
dt IN ('2024-02-29', '1970-01-01')
xs IN (array(1, NULL), xs2)
n IN (0, 10 / n)
i BETWEEN n AND 7
dt NOT BETWEEN '2000-01-01' AND dt2
num BETWEEN 1 AND 20
b AND b2
b OR b2 OR NULL
NOT b
b AND n
n <> 0 AND 10 / n > 2
n = 0 OR b OR 10 % n = 0
n > 10 / n2
locate(s2, 10 % n2)
n = cast(num AS int)
array(b IS TRUE, b IS NOT FALSE, b IS UNKNOWN, b IS DISTINCT FROM b2, b IS NOT NULL, isnull(b2))
array(isnan(d), isnan(NULL))
isnan(num)
CASE WHEN n > 2 THEN m WHEN n < 0 THEN n END
CASE n WHEN 1 THEN 'one' WHEN '2' THEN 'two' ELSE 'many' END
CASE WHEN n = 0 THEN 0 ELSE 1 / n END
CASE WHEN n THEN 1 END
if(b, num, 1)
if(b, dt, ts2)
if(b, xs, xs2)
if(b, NULL, NULL)
coalesce(n, 1 / n2)
coalesce(f, n)
coalesce(big, m2)
coalesce(dt2, '2020-01-01')
coalesce(NULL)
nvl(m, 0)
ifnull(s, 'none')
nvl2(s2, n, 0.5)
nullif(s, '')
nullif(n, 2.0)
nullif(num, 12)
nullif(n, 1 % n2)
n BETWEEN 1 % n2 AND 5
nullifzero(m)
zeroifnull(m)
zeroifnull(ti)
nanvl(d, n2)
nanvl(f, f)
nanvl(f, NULL)
nanvl(d2, 1 / n2)
greatest(n, m2, 1)
least(d, d2)
greatest(s, s2)
least(dt, ts2)
greatest(xs, xs2)
least(pair, pair)
greatest(num, 1)
least(b, NULL)
concat(typeof(m + 1), typeof(NULL), typeof(array(1.5)), typeof(1 / 0))
if(n > 2, raise_error('too many'), n)
assert_true(n > 0)
assert_true(b, 'no')
! raise_error('A', map('b', 'c'))
SELECT 1 != 2, 1 IN (2), NOT true, 1 IS NULL, if(true, 1, 2), CASE 1 WHEN 1 THEN 2 ELSE 3 END, 1 BETWEEN 0 AND 2, nvl(1, 2)
SELECT id FROM range(-2, 3) WHERE id <> 0 AND 4 / id > 1
:set spark.sql.ansi.enabled=false
num = 1
num > m2
num = b
num IN (12, 7)
dt IN ('2024-2-29', '1970-01-01')
dt > num
b = n
array(n) = array(num)
f = 16777217
if(b, num, 1)
coalesce(f, n)
coalesce(dt2, 'none')
b AND 'true'
:reset
:set spark.sql.session.timeZone=America/New_York
ts >= '2025-03-09 03:30'
ts = ntz
