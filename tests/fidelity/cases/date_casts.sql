:column day_text string = NULL ;; '' ;; '2025' ;; '2025-1' ;; '2025-1-2' ;; '2025-01-02' ;; ' 2025-01-02\t' ;; '2025-01-02T' ;; '2025-01-02 junk'
  ;; '2025-01-02x' ;; '2025-02-30' ;; '2025-13-01' ;; '2025/01/02' ;; '02/01/2025' ;; '20250102' ;; '25-01-02' ;; '0000-01-01' ;; '-0044-03-15'
  ;; '+12345-06-07' ;; '2025-01-' ;; '2025-01 ' ;; '2025-01T' ;; '2025-001-02' ;; 'epoch' ;; 'infinity' ;; ' 025-01-02' ;; '２０２５-01-02' ;; '1582-10-10' ;; '202501'
:column time_text string = '2025-01-02 03:04:05' ;; '2025-01-02T03:04:05.120' ;; '2025-01-02 03:04:05.1234567891' ;; '2025-01-02 3' ;; '2025-1-2 3:4'
  ;; '2025-01-02 03:04:05.' ;; '2025-01-02 24:00:00' ;; '2025-01-02 23:59:60' ;; '2025-01-02 03:' ;; '2025-01-02  03:04:05' ;; '2025-01-02t03:04:05'
  ;; '2025-01-02T03:04:05Z' ;; '2025-01-02T03:04:05z' ;; '2025-01-02T03:04Z' ;; '2025-01-02T03:04:05.5-03:00' ;; '2025-01-02 03:04:05 +0530' ;; '2025-01-02 03:04:05+1'
  ;; '2025-01-02 03:04:05-1:5' ;; '2025-01-02 03:04:05+18:00' ;; '2025-01-02 03:04:05+18:01' ;; '2025-01-02 03:04:05+01:02:03' ;; '2025-01-02 03:04:05 UTC' ;; '2025-01-02 03:04:05 utc'
  ;; '2025-01-02 03:04:05 GMT+3' ;; '2025-07-02 03:04:05 PST' ;; '2025-07-02 03:04:05 EST' ;; '2025-07-02 03:04:05 EDT' ;; '2025-07-02 03:04:05 CET' ;; '2025-01-02 03:04:05 PM'
  ;; '2025-01-02 03:04:05 America/Sao_Paulo' ;; '2025-01-02 03:04:05 Mars/Base' ;; '2025-11-02 01:30:00 America/New_York' ;; '2025-11-02 01:30:00' ;; '2025-03-09 02:30:00'
  ;; '2025-01-02 03:04:05,5' ;; '2025-01-02 03:04:05.5.5' ;; '0000-01-01 00:00:00' ;; '1800-01-01 00:00:00' ;; '2025-01-02 03:04:05 +123'
:column clock_text string = '12:30' ;; 'T1' ;; 'T12:30:45.5' ;; ' 1:2:3 ' ;; '12' ;; '25:00' ;; '+1:00' ;; ' T12:30' ;; '12:'
:column far date = '0000-12-31' ;; '-0001-01-01' ;; '10000-01-01' ;; '-12345-06-07'
:column seconds double = NULL ;; 0 ;; '-0.5' ;; '1700000000.1234567' ;; 'NaN' ;; 'Infinity'
:column exact decimal(20,8) = NULL ;; '-0.00000099' ;; '1700000000.12345678' ;; '-1.5'
cast(day_text as date)
cast(day_text as timestamp)
cast(day_text as timestamp_ntz)
cast(time_text as date)
cast(time_text as timestamp)
cast(time_text as timestamp_ntz)
try_cast(time_text as timestamp)
try_cast(day_text as date)
date_format(cast(clock_text as timestamp), 'HH:mm:ss.SSS')
cast(cast(clock_text as timestamp) as date) = current_date()
cast(clock_text as timestamp_ntz)
cast(far as string)
cast(far as timestamp)
cast(ts as date)
cast(ts as timestamp_ntz)
cast(ntz as date)
cast(dt as timestamp_ntz)
cast(ts as bigint)
cast(ts as int)
try_cast(ts as smallint)
cast(ts as double)
cast(ts as float)
cast(ts as decimal(20,3))
cast(i as timestamp)
cast(m as timestamp)
cast(exact as timestamp)
cast(seconds as timestamp)
try_cast(seconds as timestamp)
cast(dt as int)
cast(i as date)
cast(ts as boolean)
cast(ntz as bigint)
date '2025-1-2'
timestamp '2025-01-02 03:04:05.678'
timestamp '2025-01-02 03:04:05 +02:00'
timestamp_ntz '2025-01-02T03:04:05'
cast('2025-02-30' as date)
cast('epoch' as date)
datediff(date 'tomorrow', date 'Yesterday')
cast('today' as timestamp) = cast(current_date as timestamp)
:set spark.sql.ansi.enabled=false
cast(day_text as date)
cast(time_text as timestamp)
cast(ts as int)
cast(ts as tinyint)
cast(ts as boolean)
cast(b as timestamp)
cast(dt as int)
cast(dt as boolean)
cast(seconds as timestamp)
:reset
:set spark.sql.session.timeZone=America/New_York
unix_micros(cast(time_text as timestamp))
cast(time_text as timestamp)
cast(ts as bigint)
cast(ts as date)
cast(cast(dt as timestamp) as bigint)
cast(ntz as timestamp)
cast(i as timestamp)
cast(timestamp '2025-11-02 01:30:00' as bigint)
cast('epoch' as timestamp)
:set spark.sql.session.timeZone=+05:30
unix_micros(cast(time_text as timestamp))
cast(i as timestamp)
cast(timestamp '2025-11-02 01:30:00' as bigint)
:set spark.sql.session.timeZone=America/Sao_Paulo
cast(date '2018-11-04' as timestamp)
