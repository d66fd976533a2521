-- Group a is ordinary, b has one row, c has only nulls, and the null group repeats a value.
:table facts = SELECT id, g, CAST(i AS INT) AS i, CAST(i AS TINYINT) AS ti, CAST(i * 1000000000L AS BIGINT) AS l, CAST(d AS DOUBLE) AS d, CAST(d AS FLOAT) AS f, CAST(d AS DECIMAL(10,2)) AS m, CAST(d AS DECIMAL(20,5)) AS wide, CAST(d AS DECIMAL(38,18)) AS big, s, CAST(i AS STRING) AS num, i > 0 AS b, CAST(dt AS DATE) AS dt
    FROM VALUES (1, 'a', 7, '2.5', 'São', '2024-02-29'), (2, 'a', NULL, '-0.35', '', NULL), (3, 'a', -15, NULL, NULL, '1969-12-31'), (4, 'a', 100, '1234.56', 'Zed', '2025-01-31'), (5, 'a', 7, '10', 'a', '2024-02-29'), (6, 'b', 3, '0.1', '日本', '2000-01-15'), (7, 'c', NULL, NULL, NULL, NULL), (8, NULL, -2, '-0.07', 'x', NULL), (9, NULL, -2, '-0.07', 'x', NULL), (10, NULL, 1, '-0.06', 'y', NULL) AS t(id, g, i, d, s, dt)
:table odd = SELECT g, CAST(d AS DOUBLE) AS d FROM VALUES (1, 'NaN'), (1, '1'), (2, 'Infinity'), (2, '2'), (3, '-Infinity'), (3, 'Infinity'), (4, '1.7e308'), (4, '1.7e308'), (5, '0.1'), (5, '0.1'), (5, '0.1') AS t(g, d)
:table texts = SELECT * FROM VALUES (1, 1, '4'), (1, 3, 'x'), (2, 2, '07'), (2, 1, '1'), (3, 3, 'x') AS t(g, k, s)
:table huge = SELECT * FROM VALUES (9223372036854775807, 60000000000000000000000000000000000000), (5, 60000000000000000000000000000000000000) AS t(l, m)
:table nested = SELECT * FROM VALUES (1, array(1, NULL), named_struct('a', 1, 'b', 'x')), (2, array(1, 2), named_struct('a', NULL, 'b', 'y')), (3, array(1), named_struct('a', 1, 'b', NULL)), (4, NULL, NULL), (5, array(NULL), named_struct('a', 0, 'b', 'z')) AS t(id, xs, st)

SELECT g, count(*), count(1), count(i), count(NULL), count(i, s), count(DISTINCT i), count(DISTINCT i, s), count_if(b), count_if(i > 5), count(*) FILTER (WHERE b), count(DISTINCT s) FILTER (WHERE id > 1) FROM facts GROUP BY g
SELECT g, sum(i), sum(ti), sum(l), sum(d), sum(f), sum(m), sum(wide), sum(big), sum(num), sum(NULL), sum(1), sum(DISTINCT i), sum(DISTINCT m), sum(i) FILTER (WHERE s = 'x') FROM facts GROUP BY g
SELECT g, avg(i), mean(ti), avg(l), avg(d), avg(f), avg(m), avg(wide), avg(big), avg(num), avg(NULL), avg(DISTINCT i), avg(DISTINCT m), avg(DISTINCT wide), avg(m) FILTER (WHERE b), avg(1.5) FROM facts GROUP BY g
SELECT k, avg(CAST(CASE WHEN id = 0 THEN k * 0.01 ELSE 0 END AS DECIMAL(10,2))) AS narrow, avg(CAST(CASE WHEN id = 0 THEN k * 0.01 ELSE 0 END AS DECIMAL(15,2))) AS wide FROM range(32), (SELECT CAST(id * 14 - 301 AS INT) AS k FROM range(44)) GROUP BY k
SELECT avg(CAST(x AS DECIMAL(38,37))) AS a, avg(CAST(x AS DECIMAL(38,0))) AS b, sum(CAST(x AS DECIMAL(38,37))) AS c FROM VALUES (1.5), (-0.25), (2.1) AS t(x)
SELECT sum(x), avg(x), sum(y), avg(y), min(x), median(x), median(y), try_sum(x), try_avg(y) FROM VALUES (INTERVAL '1' MONTH, INTERVAL '1' DAY), (INTERVAL '4' MONTH, INTERVAL '-4' DAY), (NULL, NULL) AS t(x, y)
SELECT count(*), sum(i), avg(m), avg(wide), min(s), first(i), collect_list(i), collect_set(i), stddev(i), count_if(b), median(i), percentile(i, array(0.1)), listagg(s), bool_and(b), skewness(i), corr(i, d), regr_count(i, d), mode(i) FROM facts WHERE id < 0
SELECT sum(l) FROM huge
SELECT sum(m) FROM huge
SELECT avg(m) FROM huge
SELECT try_sum(l), try_sum(m), try_avg(l), try_avg(m) FROM huge
SELECT g, try_sum(i), try_sum(m), try_avg(i), try_avg(m), try_avg(wide), try_sum(big), try_avg(big) FROM facts GROUP BY g
SELECT sum(s) FROM facts
SELECT sum(b) FROM facts
SELECT avg(dt) FROM facts
SELECT g, min(i), max(ti), min(d), max(f), max(m), min(s), max(s), min(b), max(dt), min(NULL), max('k'), min(DISTINCT i) FROM facts GROUP BY g
SELECT g, min(d), max(d), sum(d), avg(d), stddev(d), var_pop(d), skewness(d), median(d), percentile(d, 0.3), count(DISTINCT d) FROM odd GROUP BY g
SELECT min(xs), max(xs), min(st), max(st), min_by(id, xs), max_by(id, st), count(DISTINCT xs), count(st) FROM nested
SELECT max(map(1, i)) FROM facts
SELECT g, max_by(s, d), min_by(i, id), max_by(dt, id), min_by(s, dt), max_by(array(id), id), max_by(id, NULL) FROM facts WHERE id NOT IN (5, 9) GROUP BY g
SELECT g, first(i), last(d), first(s, true), last(dt, true), first_value(d) IGNORE NULLS, last_value(s) RESPECT NULLS, any_value(i), any_value(dt, true), collect_list(i), array_agg(s), first(i) FILTER (WHERE id > 1) FROM (SELECT * FROM facts ORDER BY id DESC) GROUP BY g
SELECT collect_list(s), first(s), listagg(s) FROM (SELECT s FROM (SELECT * FROM facts ORDER BY d DESC, id) WHERE id > 1)
SELECT g, sort_array(collect_set(i)) AS a, sort_array(collect_set(s)) AS b, sort_array(collect_list(DISTINCT m)) AS c, size(collect_list(i) RESPECT NULLS) AS d FROM facts GROUP BY g
SELECT sort_array(collect_union(xs)) AS a, collect_union(xs) FILTER (WHERE id > 9) AS b FROM nested
SELECT first(i, b) FROM facts
SELECT sum(i) IGNORE NULLS FROM facts
SELECT g, bool_and(b), every(b), bool_or(b), some(b), any(b), bool_or(NULL), bit_and(i), bit_or(ti), bit_xor(l), bit_xor(DISTINCT i) FROM facts GROUP BY g
SELECT bool_and(i) FROM facts
SELECT bool_and(x), count_if(x) FROM VALUES ('true'), ('no') AS t(x)
SELECT bit_and(d) FROM facts
SELECT g, listagg(s) WITHIN GROUP (ORDER BY id), string_agg(s, ', ') WITHIN GROUP (ORDER BY d DESC, id), listagg(DISTINCT s, '|') WITHIN GROUP (ORDER BY s DESC), listagg(m, NULL) WITHIN GROUP (ORDER BY id), listagg(CAST(s AS BINARY), X'00') WITHIN GROUP (ORDER BY id) AS bytes FROM facts GROUP BY g
SELECT listagg(DISTINCT s) WITHIN GROUP (ORDER BY id) FROM facts
SELECT g, std(i), stddev(d), stddev_samp(m), stddev_pop(num), variance(f), var_samp(l), var_pop(ti), stddev(DISTINCT i), stddev(NULL) FROM facts GROUP BY g
SELECT g, skewness(i), kurtosis(i), skewness(m), kurtosis(d) FROM facts GROUP BY g
SELECT g, corr(i, d), covar_pop(i, m), covar_samp(d, num), regr_count(i, d), regr_avgx(i, m), regr_avgy(i, d), regr_sxx(i, d), regr_syy(i, d), regr_sxy(i, d), regr_slope(d, i), regr_r2(d, i), regr_intercept(d, i) FROM facts GROUP BY g
SELECT corr(1, id) FROM facts
SELECT regr_r2(1, id), regr_r2(id, 1), regr_slope(id, 1), regr_slope(1, id), regr_intercept(id, 1) FROM facts
SELECT covar_pop(DISTINCT i, 0 - i), regr_count(DISTINCT i, d) FROM facts
! SELECT corr(DISTINCT i, d) FROM facts
SELECT g, median(i), median(m), median(num), percentile(i, 0.25), percentile(d, 0.9), percentile(m, array(0, 0.33, 1)), percentile(i, 0.5, id), percentile(DISTINCT i, 0.4), percentile(i, '0.7'), percentile(i, array()) FROM facts GROUP BY g
SELECT g, percentile_cont(0.3) WITHIN GROUP (ORDER BY i), percentile_cont(0.3) WITHIN GROUP (ORDER BY m DESC), percentile_disc(0.5) WITHIN GROUP (ORDER BY i), percentile_disc(0.25) WITHIN GROUP (ORDER BY d DESC), percentile_disc(0) WITHIN GROUP (ORDER BY i) FILTER (WHERE b) FROM facts GROUP BY g
SELECT percentile(i, 1.5) FROM facts
SELECT percentile(i, d) FROM facts
SELECT percentile(id, 0.5, i) FROM facts
SELECT median(dt) FROM facts
SELECT g, mode(i), mode(dt), mode(s, true), mode() WITHIN GROUP (ORDER BY d), mode() WITHIN GROUP (ORDER BY s DESC) FROM facts GROUP BY g
SELECT sum(count(*)) FROM facts
SELECT max_by(id, d, 2), min_by(s, id, 3) FROM facts
! SELECT approx_count_distinct(i) FROM facts
! SELECT percentile_approx(i, 0.5) FROM facts

-- FILTER keeps an argument from failing, as a pivot's values do unless its results are numbers.
SELECT g, sum(CAST(s AS INT)) FILTER (WHERE s RLIKE '^[0-9]+$') AS v FROM texts GROUP BY g
SELECT g, sum(s) FILTER (WHERE s RLIKE '^[0-9]+$') AS v FROM texts GROUP BY g
SELECT g, percentile_cont(0.5) WITHIN GROUP (ORDER BY CAST(s AS INT)) FILTER (WHERE s <> 'x') AS v FROM texts GROUP BY g
SELECT sum(12 div (g - 1)) FILTER (WHERE g <> 1) AS v FROM texts
SELECT sum(12 div (g - 1)) FILTER (WHERE g < 2) AS v FROM texts
SELECT sum(DISTINCT CAST(s AS INT)) FILTER (WHERE s <> 'x') AS v FROM texts
SELECT * FROM texts PIVOT (max(CAST(CAST(s AS INT) AS STRING)) FOR k IN (1, 2))
SELECT * FROM texts PIVOT (max(CAST(CAST(s AS INT) AS STRING)) FOR k IN (1, 2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14))
SELECT * FROM texts PIVOT (sum(CAST(s AS INT)) FOR k IN (1, 2))

:set spark.sql.ansi.enabled=false
SELECT sum(l), avg(l), try_sum(m), avg(m) FILTER (WHERE l = 5) FROM huge
SELECT g, sum(s), avg(s), sum(l), avg(m), avg(big), stddev(s), corr(1, id) FROM facts GROUP BY g
