:column span interval day to second = NULL ;; '0 00:00:00' ;; '1 02:03:04.5' ;; '-0 00:00:00.000001' ;; '-400 23:59:59'
:column months interval year to month = NULL ;; '0-0' ;; '1-1' ;; '-0-3'
:column span_text string = NULL ;; '' ;; '5' ;; '-1 2' ;; ' +1 02:03:04.123456789 ' ;; '1 24:00:00' ;; '1-2' ;; '1-12' ;; '100:30' ;; '1 day' ;; '75.5'
  ;; 'INTERVAL \'1 02:03:04\' DAY TO SECOND' ;; 'interval -\'-1-2\' year to month' ;; 'INTERVAL \'5\' DAY'
:column text string = NULL ;; '2024-02-29' ;; '2025-01-31 23:10:05.5' ;; 'soon'
:column small int = NULL ;; 0 ;; 2 ;; -13
interval 1 day
interval '1' year
interval -3 months
interval - '-3' month
interval 1 year 2 months
interval '1 year -2 months'
interval 'interval 2 weeks 3 HOURS'
interval 1 day 2 hours -3 minutes 4.5 seconds
interval 90 minutes
interval 5 milliseconds 7 microseconds
interval '1.5' second
interval 1.5 days
interval 1 month 2 days
interval 'soon'
interval '1-2' year to month
interval -'1 02:03:04.5' day to second
interval '-1 2' day to hour
interval '1 2:3' day to minute
interval '100:30' hour to minute
interval '1:02:03' hour to second
interval '61:02.25' minute to second
interval '1 25' day to hour
interval 1 day + interval 2 hours
interval 1 year - interval 2 months
interval 1 year + interval 1 day
cast(span_text as interval day to second)
try_cast(span_text as interval day)
try_cast(span_text as interval day to hour)
try_cast(span_text as interval hour to minute)
try_cast(span_text as interval second)
try_cast(span_text as interval year to month)
try_cast(span_text as interval year)
cast('1 year 2 weeks -3 hours' as interval)
cast(span as interval hour)
cast(span as interval minute to second)
cast(months as interval year)
cast(span as bigint)
cast(span as smallint)
cast(span as decimal(12,3))
cast(span as double)
cast(months as int)
cast(i as interval year)
cast(i as interval hour)
cast(m as interval second)
cast(m as interval day)
cast(m as interval month)
dt + small
ti + dt2
dt - small
dt2 + 1L
dt2 + '1'
dt2 - '2024-01-01'
text - dt2
dt - dt2
ts - ts2
ntz - dt2
ts2 - ntz
ts2 - text
ts + 1
dt2 + NULL
dt2 - NULL
NULL - ts2
NULL + span
dt + interval 1 day
dt2 - interval 36 hours
dt + months
months + ts
ntz - months
dt2 + span
ts - span
span + ntz
text + interval 1 hour
text - span
text + months
span + span
span * small
1.5 * span
span * d2
span * '2'
span / small
span / m2
span / d2
months * m2
months * i
months / small
months / d2
span div interval 1 hour
months div months
-span
abs(months)
span > interval 1 day
try_add(dt2, i)
try_add(months, interval 2147483647 months)
try_add(ts2, span)
try_subtract(dt2, months)
try_multiply(months, i)
try_divide(span, small)
array(extract(day from span), extract(hour from span), extract(minute from span))
extract(second from span)
extract(month from months)
extract(year from months)
extract(hour from interval 50 hours)
extract(month from interval 50 months)
extract(day from interval 50 hours)
extract(day from dt - dt2)
make_ym_interval(small, n2)
make_ym_interval(i)
make_dt_interval(small, 25, -3, m2)
make_dt_interval(i)
make_dt_interval()
make_interval(small, 14, 1, small, 25, -3, m2)
make_interval(0, 0, 0, 0, 0, 0, -0.5)
make_interval()
make_interval(i)
try_make_interval(i)
make_interval(1, 2) - make_interval(0, small, 1)
dt2 + make_interval(0, small, 0, 1)
dt2 + make_interval(0, 0, 0, 0, small)
ts2 - make_interval(0, 1, 0, small, 5)
text + make_interval(0, 1)
array(extract(year from make_interval(0, 14)), extract(month from make_interval(0, 14)), extract(day from make_interval(0, 0, 1, 1, 50)), extract(hour from make_interval(0, 0, 0, 0, 50)))
extract(second from make_interval(0, 0, 0, 0, 0, 1, 61.5))
! make_interval(1) * 2
! cast(span_text as interval)
:set spark.sql.ansi.enabled=false
cast(span_text as interval day to second)
cast(span as smallint)
dt2 - '2024-01-01'
dt2 + '1'
text - dt2
ts2 - text
text - ts2
text + interval 1 hour
span / small
months div months
make_interval(i)
dt2 + make_interval(0, 0, 0, 0, small)
:reset
:set spark.sql.session.timeZone=America/New_York
ts - ts2
unix_micros(ts - span)
unix_micros(ts + months)
timestamp '2025-03-08 12:00:00' + interval 24 hours
timestamp '2025-03-08 12:00:00' + interval 23 hours
timestamp '2025-03-08 12:00:00' + make_interval(0, 0, 0, 0, 24)
date '2025-03-09' + interval 5 hours
