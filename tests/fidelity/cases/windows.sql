:table visits = SELECT id, g, i, CAST(m AS DECIMAL(10,2)) AS m, CAST(m AS DOUBLE) AS d, s, CAST(ts AS DATE) AS dt, CAST(ts AS TIMESTAMP) AS ts, CAST(ts AS TIMESTAMP_NTZ) AS ntz
    FROM VALUES (1, 'a', 7, 2.5, 'p', '2024-01-31 10:00:00'), (2, 'a', NULL, -0.35, NULL, '2024-02-01 09:00:00'), (3, 'a', 5, NULL, NULL, '2024-02-29 10:00:00'), (4, 'a', 7, 3.0, 'é', '2024-03-01 10:30:00'), (5, 'a', 10, 10, '', NULL), (6, 'b', 3, 0.1, 'q', '2024-03-31 00:00:00'), (7, NULL, NULL, NULL, NULL, NULL), (8, NULL, -2, 1, 'x', '2024-03-01 09:45:00') AS t(id, g, i, m, s, ts)

SELECT id, row_number() OVER (PARTITION BY g ORDER BY i, id), rank() OVER (ORDER BY i DESC), dense_rank() OVER (ORDER BY i NULLS LAST), percent_rank() OVER (PARTITION BY g ORDER BY i), cume_dist() OVER (ORDER BY i DESC NULLS FIRST), ntile(3) OVER (ORDER BY id), rank(i) OVER (ORDER BY s) FROM visits
SELECT id, lag(i) OVER w, lead(s) OVER w, lag(i, 2, -1) OVER w, lead(m, 1, 0) OVER w, lag(i, -1) OVER w, lead(i, 0) OVER w, lag(i, 1, id) OVER w, lag(dt, 1, '2000-01-01') OVER w, lag(s, 1, 0) OVER w, lag(NULL) OVER w, lag('k') OVER w FROM visits WINDOW w AS (PARTITION BY g ORDER BY id)
SELECT id, lag(s) IGNORE NULLS OVER w AS a, lead(s, 2, 'none') IGNORE NULLS OVER w AS b, lag(s, -1) IGNORE NULLS OVER w AS c, lag(s, 0) IGNORE NULLS OVER w AS d, nth_value(s, 2) OVER w AS e, nth_value(s, 2) IGNORE NULLS OVER w AS f, lag(s) RESPECT NULLS OVER w AS g FROM visits WINDOW w AS (ORDER BY id)
SELECT id, first(s) OVER w, last(s) OVER w, last(s, true) OVER w, first_value(i) IGNORE NULLS OVER w, last_value(i) OVER v, any_value(s, true) OVER v FROM visits WINDOW w AS (PARTITION BY g ORDER BY id), v AS (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING)
SELECT id, sum(i) OVER (), sum(i) OVER (ORDER BY i), avg(m) OVER (PARTITION BY g), count(*) OVER (PARTITION BY g, i > 5), sum(m) OVER (ORDER BY id ROWS 2 PRECEDING), min(s) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING), max(d) OVER (ORDER BY id ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING), count(i) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) FROM visits
SELECT id, collect_list(s) OVER w AS a, sort_array(collect_set(i) OVER w) AS b, stddev(i) OVER w AS c, count_if(i > 5) OVER w AS d, max_by(s, id) OVER w AS e, bool_or(i > 5) OVER w AS f, percentile(i, 0.25) OVER w AS g, avg(CAST(m AS DECIMAL(20,2))) OVER w AS h, covar_pop(i, d) OVER w AS j, bit_or(i) OVER w AS k, listagg(s, '-') OVER w AS l, try_sum(i) OVER w AS n, count(i, s) OVER w AS o, mode(i, true) OVER w AS p, kurtosis(id) OVER w AS q, max(array(i)) OVER w AS r FROM visits WINDOW w AS (ORDER BY id ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)
SELECT id, median(i) OVER w AS a, percentile_cont(0.3) WITHIN GROUP (ORDER BY m DESC) OVER w AS b, percentile_disc(0.25) WITHIN GROUP (ORDER BY i) OVER w AS c, percentile_disc(0.5) WITHIN GROUP (ORDER BY i DESC) OVER w AS d, listagg(s) WITHIN GROUP (ORDER BY id DESC) OVER w AS e FROM visits WINDOW w AS (PARTITION BY g)
SELECT id, sum(i) FILTER (WHERE s <> '') OVER w AS a FROM visits WINDOW w AS (ORDER BY id)
! SELECT last(s) FILTER (WHERE i > 5) OVER (ORDER BY id) FROM visits
SELECT id, first(id) OVER w AS a, collect_list(id) OVER w AS b, last(s, true) OVER w AS c FROM (SELECT * FROM visits ORDER BY id DESC) WINDOW w AS (PARTITION BY g)
SELECT id, count(*) OVER (ORDER BY i RANGE BETWEEN 2 PRECEDING AND CURRENT ROW) AS a, sum(id) OVER (ORDER BY i DESC RANGE BETWEEN 1 FOLLOWING AND 3 FOLLOWING) AS b, sum(id) OVER (ORDER BY m RANGE BETWEEN 0.5 PRECEDING AND 1 FOLLOWING) AS c, sum(id) OVER (ORDER BY d RANGE 2 PRECEDING) AS d, sum(id) OVER (ORDER BY i RANGE 2.9 PRECEDING) AS e, sum(id) OVER (ORDER BY g, i RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS f, sum(id) OVER (ORDER BY i RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS g FROM visits
SELECT id, sum(id) OVER (ORDER BY dt RANGE 1 PRECEDING) AS a, sum(id) OVER (ORDER BY dt RANGE BETWEEN INTERVAL 1 MONTH PRECEDING AND CURRENT ROW) AS b, sum(id) OVER (ORDER BY dt DESC RANGE BETWEEN INTERVAL 29 DAYS PRECEDING AND INTERVAL 1 DAY FOLLOWING) AS c FROM visits
SELECT id, sum(id) OVER (ORDER BY ts RANGE INTERVAL 1 DAY PRECEDING) AS a, sum(id) OVER (ORDER BY ts RANGE BETWEEN CURRENT ROW AND INTERVAL '45' MINUTE FOLLOWING) AS b, sum(id) OVER (ORDER BY ntz RANGE INTERVAL 1 MONTH PRECEDING) AS c FROM visits
SELECT id, sum(id) OVER (ORDER BY dt RANGE INTERVAL 36 HOURS PRECEDING) AS a FROM visits
SELECT id, row_number() OVER (PARTITION BY 1 ORDER BY 1) > 0 AS a, count(*) OVER (ORDER BY NULL) AS b, rank() OVER (ORDER BY array(i, 1)) AS c FROM visits
SELECT g, sum(i) AS total, rank() OVER (ORDER BY sum(i) DESC) AS place, sum(sum(i)) OVER () AS everything, count(*) / sum(count(*)) OVER () AS share FROM visits GROUP BY g HAVING count(*) > 1
SELECT id, i - lag(i) OVER (ORDER BY id) AS change, change * 2 AS twice, CASE WHEN row_number() OVER (ORDER BY id) % 2 = 0 THEN round(avg(m) OVER (), 1) END AS even FROM visits
SELECT id, i + 1 AS next, sum(next) OVER (ORDER BY id) AS running FROM visits
> SELECT id FROM visits ORDER BY row_number() OVER (ORDER BY s DESC, id)
SELECT DISTINCT g, count(*) OVER (PARTITION BY g) AS n FROM visits
SELECT id, sum(i) OVER v AS a FROM visits WINDOW w AS (PARTITION BY g), v AS w
SELECT id FROM visits QUALIFY row_number() OVER (PARTITION BY g ORDER BY id DESC) = 1
SELECT id, rank() OVER (ORDER BY i) AS place FROM visits QUALIFY place > 2 AND s IS NOT NULL
SELECT id, rank() OVER (ORDER BY i) AS i FROM visits QUALIFY i = 3
SELECT g, sum(i) AS total FROM visits GROUP BY g QUALIFY rank() OVER (ORDER BY total DESC) = 1

-- Faults, and windows inside windows.
SELECT id FROM visits QUALIFY id > 1
SELECT row_number() OVER (PARTITION BY g) FROM visits
SELECT lag(i) OVER () FROM visits
SELECT rank() FROM visits
SELECT count(DISTINCT i) OVER () FROM visits
SELECT rank() OVER (ORDER BY i ROWS 1 PRECEDING) FROM visits
SELECT lag(i) OVER (ORDER BY i ROWS 1 PRECEDING) FROM visits
SELECT lag(i, id) OVER (ORDER BY i) FROM visits
SELECT ntile(0) OVER (ORDER BY i) FROM visits
SELECT sum(i) OVER (ORDER BY i, id RANGE 1 PRECEDING) FROM visits
SELECT sum(i) OVER (ORDER BY s RANGE 1 PRECEDING) FROM visits
SELECT sum(i) OVER (ORDER BY ts RANGE 1 PRECEDING) FROM visits
SELECT sum(i) OVER (ORDER BY i ROWS BETWEEN 1 FOLLOWING AND 1 PRECEDING) FROM visits
SELECT sum(i) OVER nowhere FROM visits
SELECT id FROM visits WHERE rank() OVER (ORDER BY i) = 1
SELECT median(i) OVER (ORDER BY id) FROM visits
SELECT id, sum(rank() OVER (ORDER BY id)) OVER () AS a FROM visits
SELECT id, rank() OVER (ORDER BY id) AS a, sum(a) OVER () AS b FROM visits
SELECT id, rank() OVER (ORDER BY count(*) OVER (PARTITION BY g)) AS a FROM visits

:set spark.sql.session.timeZone=America/New_York
SELECT id, sum(id) OVER (ORDER BY ts RANGE INTERVAL 1 HOUR PRECEDING) AS a, sum(id) OVER (ORDER BY dt RANGE INTERVAL 1 DAY PRECEDING) AS b FROM visits
! SELECT sum(id) OVER (ORDER BY ts RANGE INTERVAL 1 DAY PRECEDING) FROM visits
