-- Expressions as a data engineer writes them, on messy columns.
:column name string = NULL ;; '' ;; '  maria  da SILVA ' ;; 'O\'Neil, Seán' ;; 'JOSÉ-luis' ;; 'N/A' ;; 'Cher'
:column email string = NULL ;; '' ;; ' Ann.Lee+x@Example.COM ' ;; 'bob@mail.co.uk' ;; 'no-at-sign' ;; 'a@b@c'
:column phone string = NULL ;; '' ;; '+55 (11) 91234-5678' ;; '555.123.4567' ;; '5551234567' ;; 'n/a'
:column price string = NULL ;; '' ;; '$1,234.50' ;; '1.234,56' ;; '(12.00)' ;; ' 19.99 ' ;; '-0.005' ;; '12%'
:column code string = NULL ;; '' ;; 'AB-0012-x' ;; '000450' ;; 'br_sp_01' ;; '12345678901'
:column flag string = NULL ;; '' ;; 'Y' ;; 'no' ;; ' TRUE ' ;; '0' ;; 'maybe'
:column ymd string = NULL ;; '' ;; '20240229' ;; '20230229' ;; '00000000' ;; '19991231'
:column dmy string = NULL ;; '' ;; '31/12/2024' ;; '1/2/2024' ;; '02/13/2024' ;; '05/06/2024 14:30'
:column stamp string = NULL ;; '' ;; '2024-03-10T02:30:00Z' ;; '2024-03-10 14:05:09.123' ;; '2024-07-01T10:00:00-03:00' ;; '2024-07-01' ;; 'yesterday?'
:column payload string = NULL ;; '' ;; '{"id":7,"user":{"name":"Zoë","tags":["a","b"]},"total":12.5,"items":[{"sku":"x","qty":2},{"sku":"y","qty":1}]}' ;; '{"id":null,"items":[]}' ;; 'not json'
:column link string = NULL ;; '' ;; 'https://shop.example.com:8080/a/b.html?utm_source=mail&q=caf%C3%A9#top' ;; 's3://bucket/year=2024/month=07/part-0.csv.gz'
:column entry string = NULL ;; '' ;; '10.1.2.3 - bob [10/Oct/2024:13:55:36 -0700] "GET /x?a=1 HTTP/1.1" 404 512' ;; 'level=warn;user=ann;ms=12'
:column qty int = NULL ;; 0 ;; 1 ;; 3 ;; -2 ;; 1500
:column amount decimal(12,2) = NULL ;; '0' ;; '19.99' ;; '-5.25' ;; '1234567.89' ;; '0.05'
:column rate double = NULL ;; 0 ;; '0.075' ;; '1.005' ;; '5.4321'
:column epoch bigint = NULL ;; 0 ;; 1709211909 ;; 1709211909123 ;; -1
:column born date = NULL ;; '1960-02-29' ;; '2000-12-31' ;; '2024-01-01' ;; '2023-10-15'
:column seen timestamp = NULL ;; '2024-02-29 23:59:59.5' ;; '2024-11-03 05:30:00' ;; '2023-01-01 00:00:00'
:column tags array<string> = NULL ;; array() ;; array('b', 'A', 'b') ;; array(' x ', NULL, '')
:column props map<string,string> = NULL ;; map() ;; map('color', 'red', 'size', '10') ;; map('size', NULL)
:column lines array<struct<sku:string,units:int,cost:decimal(8,2)>> = NULL ;; array() ;; array(struct('x', 2, 1.50), struct('y', NULL, 3.00), struct('a', 5, 0.99))
:table orders = SELECT * FROM VALUES (1, 'ann', DATE '2024-01-05', 10.50, 'paid'), (2, 'ann', DATE '2024-01-20', 99.99, 'open'),
  (3, 'bob', DATE '2024-02-01', NULL, 'paid'), (4, NULL, DATE '2024-02-11', 5.00, NULL), (5, 'bob', DATE '2024-04-01', 42.00, 'void'),
  (6, 'ann', DATE '2024-04-02', 7.25, 'paid') AS t(id, customer, day, total, status)

-- Names and contact details
initcap(trim(regexp_replace(name, '\\s+', ' ')))
nullif(trim(name), '')
coalesce(nullif(nullif(upper(trim(name)), ''), 'N/A'), 'UNKNOWN')
split(trim(name), ' +')[0]
element_at(split(trim(name), '\\s+'), -1)
get(split(name, ',\\s*'), 1)
trim(substring(name, instr(name, ',') + 1))
left(name, locate(',', name))
substr(name, 1, position(',' IN name) - 1)
translate(lower(name), 'áéíóúãõç', 'aeiouaoc')
regexp_replace(lower(trim(name)), '[^a-z0-9]+', '-')
regexp_replace(name, '[^\\p{L}\\s]', '')
regexp_replace(name, '[^\\x00-\\x7F]', '?')
regexp_replace(name, '^\\s+|\\s+$', '')
regexp_replace(name, '(\\w+), (\\S+)', '$2 $1')
regexp_replace(name, '([a-z])([A-Z])', '$1_$2')
regexp_replace(name, '[\\r\\n\\t]', ' ')
regexp_replace(name, '\\p{Cntrl}|\\u00A0', '')
regexp_replace(name, '(?i)\\b(da|de|do)\\b', '')
array_join(transform(split(trim(name), ' +'), w -> upper(left(w, 1))), '.')
concat(upper(substring(name, 1, 1)), lower(substring(name, 2)))
size(split(trim(name), '\\s+'))
length(name) - length(replace(name, ' ', ''))
soundex(trim(name)) = soundex('Maria')
1 - levenshtein(lower(name), 'cher') / greatest(length(name), 4)
rpad(coalesce(name, ''), 10, ' ')
lower(name) IN ('n/a', 'null', 'none', '')
name ILIKE ANY ('%silva%', 'jos%')
name NOT RLIKE '^[A-Za-z ]*$'
CASE WHEN length(name) > 8 THEN concat(left(name, 5), '...') ELSE name END
CAST(name AS varchar(5))
name IS NULL OR trim(name) = ''
lower(trim(email))
split_part(lower(trim(email)), '@', 2)
substring_index(substring_index(email, '@', -1), '.', 1)
split(email, '@')[1]
regexp_extract(email, '@([^@\\s]+)\\s*$', 1)
trim(email) RLIKE '^[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\\.[A-Za-z]{2,}$'
regexp_like(email, '^[\\w.+-]+@[\\w-]+(\\.[\\w-]+)+$')
regexp_replace(email, '\\+[^@]*', '')
regexp_replace(email, '(?<=.).(?=[^@]*@)', '*')
regexp_replace(email, '(^[^@]{2})[^@]*', '$1***')
concat(left(email, 1), repeat('*', instr(email, '@') - 2), substr(email, instr(email, '@')))
email LIKE '%_@_%._%'
sha2(lower(trim(email)), 256)
md5(concat_ws('|', coalesce(name, ''), coalesce(CAST(qty AS string), '')))
sha2(concat_ws('||', born, amount), 256)
sha1(to_json(struct(name, qty)))
abs(hash(email)) % 10
pmod(xxhash64(email, qty), 100)
conv(substr(md5(email), 1, 8), 16, 10)
CAST(conv(left(sha2(email, 256), 15), 16, 10) AS bigint)
CAST(unbase64(base64(CAST(email AS binary))) AS string)
upper(hex(encode(name, 'UTF-8')))
mask(phone)
mask(email, 'X', 'x', '#', NULL)
regexp_replace(phone, '\\D', '')
right(regexp_replace(phone, '[^0-9]', ''), 10)
regexp_replace(regexp_replace(phone, '\\D', ''), '^(\\d{3})(\\d{3})(\\d{4})$', '($1) $2-$3')
regexp_replace(phone, '\\d(?=\\d{4})', '*')
lpad(right(phone, 4), length(phone), '*')
overlay(phone PLACING '****' FROM 4)
length(translate(phone, '+()-. ', '')) BETWEEN 10 AND 13
regexp_extract_all(phone, '(\\d+)')
regexp_count(phone, '\\d')
regexp_substr(phone, '\\d{4,}')

-- Codes and flags
lpad(code, 11, '0')
trim(LEADING '0' FROM code)
regexp_replace(code, '^0+(?!$)', '')
regexp_replace(lpad(code, 11, '0'), '(\\d{3})(\\d{3})(\\d{3})(\\d{2})', '$1.$2.$3-$4')
try_cast(regexp_extract(code, '(\\d+)', 1) AS int)
CAST(nullif(regexp_extract(code, '\\d+', 0), '') AS bigint)
split(code, '[-_]', 2)
substring(code, -3)
code LIKE 'br\\_%'
btrim(code, '0x')
code RLIKE '^[0-9]+$' AND length(code) = 11
try_cast(code AS bigint) IS NOT NULL
concat('ID-', lpad(CAST(qty AS string), 6, '0'))
format_string('%s-%05d', code, qty)
printf('%.2f%%', rate * 100)
format_string('%-10s|%10.2f', code, amount)
upper(trim(flag)) IN ('Y', 'YES', 'TRUE', '1')
CASE lower(trim(flag)) WHEN 'y' THEN true WHEN 'no' THEN false END
try_cast(flag AS boolean)
coalesce(try_cast(flag AS boolean), false)
decode(flag, 'Y', 1, 'no', 0, -1)
IF(flag = 'Y', 1, 0)
CAST(flag = 'Y' AS int) + CAST(qty > 0 AS int)
map('Y', 'yes', '0', 'no')[flag]
coalesce(try_element_at(map('Y', 'Active', 'no', 'Closed'), flag), 'Other')
flag IS DISTINCT FROM 'Y'
NOT (flag <=> code)
nvl2(flag, 'set', 'unset')
elt(pmod(qty, 3) + 1, 'low', 'mid', 'high')
(qty & 2) <> 0
chr(64 + pmod(qty, 26))

-- Money and measures
try_cast(regexp_replace(price, '[$,]', '') AS decimal(18,2))
try_cast(replace(replace(price, '.', ''), ',', '.') AS double)
CASE WHEN price LIKE '(%)' THEN -try_cast(translate(price, '()', '') AS decimal(10,2)) ELSE try_cast(price AS decimal(10,2)) END
try_cast(rtrim('%', price) AS double) / 100
try_to_number(price, '$9,999.99')
try_to_number(trim(price), '999D99')
coalesce(try_cast(price AS float), 0)
price RLIKE '^\\s*-?\\d+(\\.\\d+)?\\s*$'
price::double
qty * amount
round(qty * amount * (1 - rate), 2)
CAST(qty * amount * 1.0825 AS decimal(18,2))
amount / nullif(qty, 0)
round(try_divide(amount, qty), 4)
CASE WHEN qty = 0 THEN 0 ELSE amount / qty END
round(100.0 * qty / nullif(qty + 7, 0), 1)
round((amount - 19.99) / 19.99 * 100, 2)
CAST(amount * 100 AS bigint)
CAST(round(rate * 100) AS int)
qty / 100.0
CAST(qty AS decimal(10,2)) / 3
coalesce(amount, 0) + coalesce(qty, 0) * 0.5
nvl(amount, 0.0) - nvl(rate, 0)
greatest(amount - 10, 0)
least(greatest(rate, 0), 1)
floor(amount / 10) * 10
ceil(qty / 12)
round(amount * 20) / 20
round(amount, -3)
floor(amount, 1)
bround(rate, 2)
amount - floor(amount)
abs(amount - rate) < 0.01
sign(amount) * ln(1 + abs(amount))
log10(nullif(qty, 0))
amount * power(1 + rate / 12, 12)
exp(-0.1 * qty)
2 * 6371 * asin(sqrt(pow(sin(radians(rate - 1) / 2), 2) + cos(radians(rate)) * pow(sin(radians(qty) / 2), 2) / 2))
width_bucket(amount, 0, 100, 10)
CASE WHEN amount < 0 THEN 'refund' WHEN amount BETWEEN 0 AND 20 THEN 'small' WHEN amount > 20 THEN 'large' ELSE 'n/a' END
concat('$', format_number(amount, 2))
format_number(rate, '#,##0.00')
translate(format_number(amount, 2), ',.', '.,')
to_char(amount, '9,999,990.00')
concat(round(rate * 100, 1), '%')
replace(CAST(amount AS string), '.', ',')
lpad(CAST(CAST(abs(amount) * 100 AS bigint) AS string), 12, '0')
qty div 12 || ' dozen, ' || qty % 12
int(amount) + bigint(rate)
amount > '10'
qty IN ('1', '3')
isnan(rate) OR rate IS NULL

-- Dates and times
to_date(ymd, 'yyyyMMdd')
try_to_date(nullif(ymd, '00000000'), 'yyyyMMdd')
CAST(try_to_timestamp(ymd, 'yyyyMMdd') AS date)
concat_ws('-', substr(ymd, 1, 4), substr(ymd, 5, 2), substr(ymd, 7, 2))
coalesce(try_to_date(dmy, 'dd/MM/yyyy'), try_to_date(dmy, 'M/d/yyyy'))
try_to_timestamp(dmy, 'dd/MM/yyyy HH:mm')
try_to_timestamp(dmy, 'd/M/yyyy[ HH:mm]')
from_unixtime(unix_timestamp(dmy, 'dd/MM/yyyy'), 'yyyy-MM-dd')
try_cast(stamp AS timestamp)
try_to_timestamp(stamp, "yyyy-MM-dd'T'HH:mm:ssXXX")
try_to_timestamp(stamp, "yyyy-MM-dd'T'HH:mm:ss'Z'")
try_to_timestamp(stamp, 'yyyy-MM-dd HH:mm:ss.SSS')
to_date(substr(stamp, 1, 10))
try_cast(stamp AS date) >= '2024-06-01'
try_to_timestamp(regexp_extract(entry, '\\[(.*?)\\]', 1), 'dd/MMM/yyyy:HH:mm:ss Z')
to_date(upper(date_format(born, 'dd-MMM-yyyy')), 'dd-MMM-yyyy')
to_date(date_format(born, 'MM/dd/yy'), 'MM/dd/yy')
to_timestamp(date_format(seen, 'M/d/yyyy h:mm a'), 'M/d/yyyy h:mm a')
to_date(date_format(born, 'MMMM d, yyyy'), 'MMMM d, yyyy')
to_date(date_format(born, 'yyyyDDD'), 'yyyyDDD')
to_date(date_format(born, 'yyyy-MM'), 'yyyy-MM')
to_timestamp(date_format(seen, 'yyyyMMddHHmmss'), 'yyyyMMddHHmmss')
to_timestamp(concat(born, ' ', '08:30:00'))
CAST(date_format(born, 'yyyyMMdd') AS int)
year(born) * 100 + month(born)
concat(year(born), '-Q', quarter(born))
concat(extract(YEAROFWEEK FROM born), '-W', lpad(weekofyear(born), 2, '0'))
date_format(born, 'EEEE')
date_format(born, "yyyy'Q'Q")
date_format(seen, "yyyy-MM-dd'T'HH:mm:ss.SSSXXX")
date_format(seen, 'hh:mm a')
to_char(born, 'yyyy/MM/dd')
dayofweek(born) IN (1, 7)
weekday(born) < 5
date_sub(born, weekday(born))
date_sub(next_day(born, 'MO'), 7)
CAST(date_trunc('week', seen) AS date)
trunc(born, 'MM')
date_add(last_day(add_months(born, -1)), 1)
born = last_day(born)
year(add_months(born, 3))
IF(month(born) >= 4, year(born), year(born) - 1)
floor(months_between(DATE '2025-02-28', born) / 12)
CAST(datediff('2025-01-01', born) / 365.25 AS int)
timestampdiff(YEAR, born, seen)
datediff(day, born, seen)
dateadd(month, -6, born)
timestampdiff(MINUTE, seen, TIMESTAMP '2025-01-01 00:00:00')
(unix_timestamp(seen) - unix_timestamp(born)) / 3600
CAST(seen AS long) - CAST(CAST(born AS timestamp) AS long)
CAST(seen AS double)
CAST(seen - TIMESTAMP '2024-01-01 00:00:00' AS bigint)
extract(DAY FROM seen - born)
born + INTERVAL 30 DAYS
born - INTERVAL '1' YEAR
seen + INTERVAL '1 day 2 hours'
seen + qty * INTERVAL 1 MINUTE
seen + make_interval(0, 0, 0, qty)
seen - make_dt_interval(0, qty)
date_add(born, qty)
date_add('1899-12-30', qty)
date_add(born, CAST(amount AS int) % 100)
born BETWEEN '2000-01-01' AND '2023-12-31'
seen >= date_sub(DATE '2024-03-01', 30)
born <= current_date()
coalesce(born, '9999-12-31')
coalesce(seen, born, TIMESTAMP '1900-01-01')
greatest(born, to_date(seen))
make_date(year(born), 12, 31)
make_timestamp(year(born), month(born), 1, 0, 0, 0)
from_unixtime(epoch / 1000)
to_date(from_unixtime(epoch div 1000))
CAST(epoch / 1000 AS timestamp)
to_timestamp(epoch / 1000)
CASE WHEN epoch > 1e11 THEN timestamp_millis(epoch) ELSE timestamp_seconds(epoch) END
unix_millis(seen)
timestamp_seconds(floor(unix_timestamp(seen) / 900) * 900)
from_utc_timestamp(seen, 'America/New_York')
hour(from_utc_timestamp(seen, 'Europe/London'))
to_utc_timestamp(seen, 'PST')
convert_timezone('UTC', 'Asia/Kolkata', seen)
date_part('hour', seen) * 60 + minute(seen)
format_string('%02d:%02d', qty div 60, qty % 60)
size(sequence(born, date_add(born, 10)))
size(filter(sequence(born, born + 13), x -> dayofweek(x) NOT IN (1, 7)))
sequence(trunc(born, 'year'), born, INTERVAL 3 MONTHS)
monthname(born) || ' ' || year(born)

-- JSON, logs and links
get_json_object(payload, '$.user.name')
CAST(get_json_object(payload, '$.total') AS decimal(10,2))
get_json_object(payload, '$.items[0].sku')
get_json_object(payload, '$.items[*].sku')
get_json_object(payload, "$['user']['tags']")
json_array_length(get_json_object(payload, '$.items'))
json_object_keys(payload)
from_json(payload, 'id INT, total DOUBLE').total
from_json(payload, 'user STRUCT<name: STRING, tags: ARRAY<STRING>>').user.tags
from_json(payload, 'struct<items:array<struct<sku:string,qty:int>>>').items.qty
from_json(payload, 'map<string,string>')['user']
from_json(get_json_object(payload, '$.user.tags'), 'array<string>')
from_json(payload, schema_of_json('{"id":1,"total":1.5}'))
to_json(named_struct('day', born, 'at', seen))
to_json(struct(qty, amount), map('ignoreNullFields', 'false'))
to_json(lines)
to_json(props)
to_csv(struct(name, amount))
from_csv(name, 'last string, first string').first
parse_url(link, 'HOST')
parse_url(link, 'QUERY', 'utm_source')
url_decode(parse_url(link, 'QUERY', 'q'))
str_to_map(parse_url(link, 'QUERY'), '&', '=')
regexp_extract(link, 'year=(\\d{4})/month=(\\d{2})', 2)
regexp_extract(link, '([^/]+)$', 1)
reverse(split(link, '/'))[0]
split(link, '\\?')[0]
regexp_replace(link, '^https?://(www\\.)?', '')
endswith(lower(link), '.gz')
regexp_extract(entry, '^(\\S+) \\S+ (\\S+) \\[([^\\]]+)\\] "(\\w+) (\\S+)[^"]*" (\\d{3})', 6)
regexp_extract(entry, '(?<=user=)[^;]+', 0)
str_to_map(entry, ';', '=')['ms']
aggregate(split(nullif(regexp_extract(entry, '^(\\d{1,3}(?:\\.\\d{1,3}){3})', 1), ''), '\\.'), 0L, (acc, x) -> acc * 256 + CAST(x AS int))

-- Arrays, maps and structs
coalesce(size(tags), 0) > 0
concat_ws(',', sort_array(array_distinct(tags)))
filter(transform(tags, t -> lower(trim(t))), t -> t IS NOT NULL AND t != '')
array_contains(transform(tags, t -> lower(t)), 'a')
arrays_overlap(tags, array('b', 'z'))
array_join(tags, '|', '?')
coalesce(tags, array())
array_remove(split(code, '-'), '')
CAST(split('1,2,3', ',') AS array<int>)
transform(tags, (t, k) -> concat(k + 1, ':', t))
slice(tags, 1, 2)
array_append(tags, flag)
array_compact(array(IF(qty < 0, 'negative', NULL), IF(amount IS NULL, 'no amount', NULL)))
concat_ws('; ', CASE WHEN qty IS NULL THEN 'qty' END, CASE WHEN born > '2023-12-31' THEN 'born' END)
size(filter(array(name, email), x -> x IS NULL))
props['color']
CAST(props.size AS int)
map_filter(props, (k, v) -> v IS NOT NULL)
map_concat(props, map('source', 'crm'))
transform_keys(props, (k, v) -> upper(k))
array_join(transform(map_entries(props), e -> concat(e.key, '=', e.value)), '&')
array_contains(map_keys(props), 'size')
lines.sku
try_element_at(lines, 1).cost
aggregate(lines, CAST(0 AS decimal(18,2)), (acc, x) -> CAST(acc + coalesce(x.units, 0) * x.cost AS decimal(18,2)))
aggregate(lines.cost, 0D, (acc, x) -> acc + x)
exists(lines, x -> x.units > 3)
array_max(lines.cost)
array_sort(lines, (a, c) -> CASE WHEN a.cost < c.cost THEN -1 WHEN a.cost > c.cost THEN 1 ELSE 0 END)
map_from_entries(transform(lines, x -> struct(x.sku, x.units)))
arrays_zip(lines.sku, lines.units)
struct(trim(name) AS full_name, qty AS units)
(qty, flag) IN ((1, 'Y'), (3, 'no'))

-- Aggregates and windows
SELECT customer, count(*), count(DISTINCT status), sum(total), round(avg(total), 2) FROM orders GROUP BY customer
SELECT sum(CASE WHEN status = 'paid' THEN total ELSE 0 END) / sum(total) AS share, count_if(total IS NULL) * 100.0 / count(*) AS missing FROM orders
SELECT date_format(day, 'yyyy-MM') AS month, sum(total) FILTER (WHERE status <> 'void') AS net FROM orders GROUP BY 1
SELECT customer, concat_ws(',', sort_array(collect_set(status))) AS states, max_by(status, day) AS latest FROM orders GROUP BY ALL
SELECT customer, max(struct(day, total)).total AS latest, datediff(max(day), min(day)) AS span FROM orders GROUP BY customer HAVING count(*) > 1
SELECT customer, transform(array_sort(collect_list(struct(day, id))), x -> x.id) AS ids FROM orders GROUP BY customer
SELECT median(total), percentile(total, array(0.25, 0.75)), stddev(total), bool_or(status = 'void') FROM orders
! SELECT percentile_approx(total, 0.5) AS middle FROM orders
! SELECT approx_count_distinct(customer) AS customers FROM orders
SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY customer ORDER BY day DESC) AS rn FROM orders) WHERE rn = 1
SELECT id, sum(total) OVER (PARTITION BY customer ORDER BY day) AS running, total / sum(total) OVER () AS share FROM orders
SELECT id, datediff(day, lag(day) OVER (PARTITION BY customer ORDER BY day)) AS gap FROM orders
SELECT id, coalesce(date_sub(lead(day) OVER (PARTITION BY customer ORDER BY day), 1), DATE '9999-12-31') AS valid_to FROM orders
SELECT id, last(total, true) OVER (ORDER BY day) AS filled, avg(total) OVER (ORDER BY day ROWS 2 PRECEDING) AS moving FROM orders
SELECT id, sum(total) OVER (ORDER BY day RANGE BETWEEN INTERVAL 30 DAYS PRECEDING AND CURRENT ROW) AS recent FROM orders
SELECT id, count(*) OVER (ORDER BY CAST(day AS timestamp) RANGE BETWEEN INTERVAL 7 DAYS PRECEDING AND CURRENT ROW) AS recent FROM orders
SELECT id, count(*) OVER (ORDER BY unix_timestamp(day) RANGE BETWEEN 30 * 86400 PRECEDING AND CURRENT ROW) AS recent FROM orders
SELECT id, ntile(4) OVER (ORDER BY total DESC NULLS LAST) AS quartile, (total - avg(total) OVER ()) / stddev(total) OVER () AS z FROM orders
SELECT id, size(collect_set(status) OVER (PARTITION BY customer)) AS kinds FROM orders
SELECT id, stack(2, 'customer', customer, 'status', status) AS (field, value) FROM orders
SELECT id, pos, part FROM orders LATERAL VIEW OUTER posexplode(split(status, 'a')) p AS pos, part
