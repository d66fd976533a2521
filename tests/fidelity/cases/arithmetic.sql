-- The arithmetic operators.
:column wide decimal(38,18) = NULL ;; '0' ;; '3' ;; '-0.000000499999999999' ;; '1234567.123456789012345678' ;; '-99999999999999999999.999999999999999999'
:column whole decimal(38,0) = NULL ;; '0' ;; '-7' ;; '99999999999999999999999999999999999999' ;; '33333333333333333333333333333333333335'
:column cents decimal(18,2) = NULL ;; '0' ;; '0.08' ;; '-19.99' ;; '9999999999999999.99'
:column part decimal(38,37) = NULL ;; '0.5' ;; '-9.9999999999999999999999999999999999995'
i + i2
i - i2
i * i2
i / i2
i % i2
i div i2
l * n2
l % n2
l div n2
ti + ti
ti * ti
d + d2
d * d2
d / d2
d % d2
f * f
f % f
f + n2
m + m2
m - m2
m * m2
m / m2
m % m2
m div m2
m * 3
m / 3
cents + cents
cents * cents
cents / m2
big + wide
big - wide
big * wide
big / wide
whole - wide
whole * wide
whole / wide
big / whole
part + whole
part * wide
part / wide
big % m2
big div m2
l * 1.5
l / 1.5
m * d2
num + 2
num / 2
num div 2
num * 1.5
num + num
num / num
num + NULL
NULL * m
NULL / m
NULL div NULL
b + 1
d div 2
pmod(i, i2)
pmod(ti, -3Y)
pmod(d, d2)
pmod(m, m2)
pmod(m, 7)
mod(n, 3)
n + 10 / n2
10 / n + n2 % cast(NULL AS int)
cast(num AS int) / n2
-i
-m
-big
-whole
abs(wide)
10 / n + cast(NULL AS int)
-d
-num
+num
abs(ti)
abs(l)
abs(m)
abs(d)
abs(num)
abs(NULL)
array(negative(n), positive(n))
try_add(i, i2)
try_subtract(l, n2)
try_multiply(big, wide)
try_divide(m, n2)
try_divide(d2, n2)
try_mod(i, i2)
try_add(num, 1)
try_divide(num, 2)
try_add(i * 2, 1)
m / NULL
try_divide(cast(num AS int), n2)
SELECT -(1), +1, 1 + 2 * 3, 7 div 2, mod(1, 2), pmod(1, 2), abs(1), try_add(1, 2)
:set spark.sql.ansi.enabled=false
i + i2
l * n2
ti - 1Y
i / i2
l div n2
m % n2
pmod(n, n2)
big * wide
whole + whole
f + n2
f / 3
num + num
num * m2
num div 2
-i
abs(l)
try_add(i, i2)
try_add(num, 1)
:reset
-- Remainders whose operands need over 38 digits to line up
:column vast decimal(38,0) = NULL ;; 7 ;; '99999999999999999999999999999999999999' ;; '-12345678901234567890123456789012345678'
:column fine decimal(38,30) = NULL ;; 0 ;; '0.000000000000000000000000000007' ;; '-99999999.999999999999999999999999999998' ;; '3.25'
vast % fine
fine % vast
pmod(vast, fine)
pmod(abs(fine), vast)
big % fine
-- Each way of multiplying and dividing decimals, at its ties and at the sizes where the next takes over
:column price decimal(15,2) = NULL ;; '0' ;; '0.01' ;; '-0.05' ;; '1' ;; '-10.25' ;; '9999999999999.99' ;; '-1000000000'
:column units decimal(15,2) = NULL ;; '0' ;; '2' ;; '-0.08' ;; '5242.88' ;; '-10485.76' ;; '3' ;; '9999999999999.99'
:column money decimal(38,18) = NULL ;; '0.0000005' ;; '-0.0000025' ;; '19.99' ;; '9999999999.999999999' ;; '-10000000000' ;; '0.0000000005' ;; '9999999999999.9999999' ;; '1e13'
:column rate decimal(38,18) = NULL ;; '0' ;; '1' ;; '-5.123456789' ;; '999999999.999999999' ;; '0.999999999999999999' ;; '1e18'
:column total decimal(25,2) = '1' ;; '-0.05' ;; '9999999999999.99' ;; '1e13' ;; '200000000000' ;; '199999999999999.99' ;; '1e12' ;; '0'
price * (1 - units) * (1 + units)
price * units * units * units
whole + whole
whole * n2
price / units
price / n2
money * rate
money / rate
money * price
total / units
round(price / units, 2)
round(price / n2)
round(price / 100, 1)
round(price / units, -1)
round(1e12BD / total, 2)
round(total / total, 4)
cast(price / units AS decimal(6,3))
bround(price, 1)
bround(money, 6)
bround(whole, 0)
SELECT a FROM VALUES (NULL, 2147483647), (5, 1), (1, 2) t(a, b) WHERE a > b * 2
SELECT a FROM VALUES (NULL, 2147483647), (5, 4), (1, 2) t(a, b) WHERE a BETWEEN b - 1 AND b + 1
SELECT a FROM VALUES (7, 2147483647), (5, 1) t(a, b) WHERE a > b * 2
:set spark.sql.ansi.enabled=false
price * units * units * units
whole * n2
round(price / units, 2)
cast(price / units AS decimal(6,3))
:reset
:column edge decimal(38,18) = '9999999999999999999.5' ;; '-999999999999999999.5' ;; '999999999999999999.499999999999999999' ;; '-2.5' ;; '1234.005' ;; '1234.004999999999999999'
array(round(edge), round(edge, 2), round(edge, 17))
edge + edge
