:table staff = SELECT * FROM VALUES (1, 'Ana', 10, 50.5), (2, 'Bo', 10, 70.0), (3, 'Çem', 20, NULL), (4, NULL, NULL, 20.0), (5, 'Ed', 40, 70.0) AS t(id, name, team, pay)
:table teams = SELECT * FROM VALUES (10, 'red', array(1, 2)), (20, 'blue', array()), (30, 'green', NULL), (NULL, 'none', array(NULL, 3)) AS t(team, colour, tags)

-- FROM
VALUES (1, 'a'), (2.5, NULL)
SELECT * FROM VALUES 1, 2 t(a)
SELECT * FROM VALUES (1) + 1, (NULL)
SELECT * FROM VALUES (1 AS a, NULL AS b), (2, NULL)
SELECT * FROM VALUES named_struct('a', 1, 'b', 'x')
SELECT * FROM VALUES (1), ('a')
SELECT * FROM VALUES (1, 2), (3)
SELECT * FROM (VALUES (1, 2)) t(a)
TABLE staff
FROM staff SELECT id
SELECT s.*, id, ID, staff_id FROM staff s, (SELECT 1) AS one(staff_id)
SELECT staff.id FROM staff s
SELECT * EXCEPT (pay) FROM (SELECT * FROM (staff))
SELECT a FROM (SELECT id AS a, team AS a FROM staff)
SELECT id FROM (SELECT id, id FROM staff)
SELECT /*+ BROADCAST(t), REPARTITION(2) */ id FROM staff t WHERE pay > 50
SELECT * FROM range(3), range(5, 0, -2) r(n), range(1, 3, 1, 2) AS q
SELECT * FROM explode(array(1, 2)), posexplode(array('a')) t(p, v)
SELECT 1 AS one WHERE false
SELECT id + 1 AS a, a * 2 AS b, id AS team, team AS same FROM staff
SELECT r = twin AS same FROM (SELECT rand() AS r, r AS twin FROM staff)
SELECT id AS a FROM staff WHERE a > 1
! SELECT * FROM staff TABLESAMPLE (50 PERCENT)
! WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT * FROM r
! FROM staff |> WHERE id = 1

-- WITH
WITH a AS (SELECT id FROM staff), b(n) AS (SELECT id + 1 FROM a) SELECT * FROM a JOIN b ON id = n JOIN a AS c ON c.id = a.id
WITH staff AS (SELECT id FROM staff WHERE id > 3) SELECT * FROM (WITH staff AS (SELECT id * 2 AS id FROM staff) SELECT * FROM staff), staff
WITH a AS (SELECT id, rand() AS r FROM staff) SELECT count(*) FROM a JOIN a AS b USING (id, r)
SELECT id, (WITH a AS (SELECT colour FROM teams t WHERE t.team = s.team) SELECT count(*) FROM a, a AS b) AS n FROM staff s
WITH a AS (SELECT 1), a AS (SELECT 2) SELECT * FROM a

-- Joins
SELECT * FROM staff s JOIN teams t ON s.team = t.team
SELECT id, colour FROM staff s LEFT JOIN teams t ON s.team = t.team AND pay > 60
SELECT id, colour FROM staff s RIGHT OUTER JOIN teams t ON s.team <=> t.team
SELECT id, colour FROM staff s FULL JOIN teams t ON s.team > t.team OR id = 4
SELECT * FROM staff JOIN teams USING (team)
SELECT *, s.team, t.team FROM staff s FULL JOIN teams t USING (team)
SELECT t.*, s.* FROM staff s RIGHT JOIN teams t USING (team)
SELECT team, a.id, b.id, colour FROM staff a LEFT JOIN teams USING (team) LEFT JOIN staff b USING (team) WHERE teams.team IS NOT NULL
SELECT t.team, count(*) FROM staff s LEFT JOIN teams t USING (team) GROUP BY t.team
> SELECT id FROM staff s LEFT JOIN teams t USING (team) ORDER BY t.team DESC, id
SELECT * FROM staff NATURAL LEFT JOIN teams
SELECT * FROM staff JOIN (SELECT '10' AS team) USING (team)
SELECT id, colour FROM staff CROSS JOIN teams WHERE id = 1
SELECT id, colour FROM staff s, teams t WHERE s.team = t.team
SELECT * FROM staff s LEFT SEMI JOIN teams t ON s.team = t.team
SELECT * FROM staff ANTI JOIN teams USING (team)
SELECT a.id, b.id, colour FROM staff a LEFT JOIN (staff b JOIN teams t ON b.team = t.team) ON a.id = b.id + 1
SELECT id, colour FROM staff s LEFT JOIN teams t ON s.team = t.team AND t.team IN (SELECT team FROM staff WHERE id > 2)
SELECT team FROM staff, teams
SELECT id, twice FROM staff, LATERAL (SELECT id * 2 AS twice)
SELECT id, c FROM staff s LEFT JOIN LATERAL (SELECT colour AS c FROM teams t WHERE t.team = s.team) ON length(c) + id > 4
SELECT colour, name FROM teams t JOIN LATERAL (SELECT name FROM staff s WHERE s.team = t.team ORDER BY pay DESC LIMIT 1) best
SELECT colour, e.* FROM teams, LATERAL explode(tags) e
SELECT colour, tag FROM teams LATERAL VIEW explode(tags) e AS tag WHERE e.tag > 1
SELECT * FROM teams LATERAL VIEW OUTER posexplode(tags) e p, v LATERAL VIEW explode(array(p, 9)) f
SELECT team, explode(collect_set(pay)) AS pay FROM staff GROUP BY team
SELECT explode(tags) AS tag, tag + 1 AS next, count(*) OVER () AS n FROM teams
SELECT explode(array(s.id, t.team)) AS x FROM staff s JOIN teams t ON s.team = t.team
SELECT CAST(pay AS DOUBLE) AS p, count(*) FROM staff, teams GROUP BY 1
SELECT count(*) FROM staff, teams, range(2)
SELECT * FROM (SELECT 1 AS a) FULL JOIN (SELECT 2 AS a) USING (a) FULL JOIN (SELECT 2 AS a) USING (a)
SELECT a.id, b.id, c.id FROM staff a ANTI JOIN teams t ON a.team = t.team RIGHT JOIN staff b ON a.id = b.id, staff c WHERE c.id = b.id + 1
> SELECT explode(tags) AS tag FROM teams ORDER BY tag DESC

-- Subqueries
SELECT id, (SELECT max(pay) FROM staff) - pay AS gap, (SELECT colour FROM teams t WHERE t.team = s.team), (SELECT count(*) FROM staff o WHERE o.team = s.team) AS n FROM staff s
SELECT (SELECT id FROM staff)
SELECT (SELECT max(CAST(colour AS INT)) FROM teams t WHERE t.team = s.team) FROM staff s
SELECT (SELECT max(CAST(concat(team, '') AS INT) / 2) FROM teams t WHERE t.team = s.team) AS half FROM staff s
SELECT (SELECT id, name FROM staff LIMIT 1)
SELECT id FROM staff WHERE team IN (SELECT team FROM teams)
SELECT id FROM staff WHERE team NOT IN (SELECT team FROM teams)
SELECT id FROM staff WHERE team NOT IN (SELECT team FROM teams WHERE team > 10)
SELECT id FROM staff WHERE id IN (SELECT '1' UNION SELECT '02')
! SELECT id FROM staff WHERE id IN (VALUES (1), (3))
SELECT id FROM staff a WHERE EXISTS (SELECT 1 FROM teams WHERE EXISTS (SELECT 1 FROM staff c WHERE c.id = a.id))
! SELECT transform(tags, x -> x + (SELECT max(id) FROM staff)) FROM teams
SELECT id FROM staff WHERE (team, id) IN (SELECT team, 1.0 FROM teams)
SELECT id FROM staff WHERE (team, id) NOT IN (SELECT team, 1 FROM teams)
SELECT id FROM staff WHERE (team, id) NOT IN (SELECT team, 4 FROM teams WHERE team = 10)
SELECT id, team IN (SELECT team FROM teams), team NOT IN (SELECT team FROM teams), team IN (SELECT 10) AS c, team NOT IN (SELECT 10) AS d, (team IN (SELECT 10)) IS NULL AS e FROM staff
SELECT id FROM staff WHERE NOT (team IN (SELECT team FROM teams) OR id = 1)
SELECT id, NOT (team IN (SELECT 10 UNION SELECT NULL) OR id = 9) AS a, if(team NOT IN (SELECT 10), 1, 2) AS b FROM staff WHERE (team IN (SELECT 10)) IS NOT NULL
SELECT id FROM staff WHERE id = 4 OR team NOT IN (SELECT team FROM teams)
SELECT id, EXISTS (SELECT 1 FROM teams t WHERE t.team = s.team) FROM staff s WHERE NOT EXISTS (SELECT * FROM staff o WHERE o.pay > s.pay AND o.team = s.team)
SELECT id FROM staff s WHERE pay IN (SELECT max(pay) FROM staff WHERE team = s.team)
SELECT id FROM staff s WHERE EXISTS (SELECT 1 FROM teams t WHERE t.team = s.team AND t.team IN (SELECT team FROM staff WHERE pay > 60))
SELECT team, (SELECT max(colour) FROM teams t WHERE t.team = s.team) AS c FROM staff s GROUP BY team HAVING count(*) >= (SELECT min(id) FROM staff)
SELECT id, round((SELECT avg(pay) FROM staff), 1) AS a, coalesce((SELECT id FROM staff WHERE false), -1) AS b, (SELECT id + 1) AS c FROM staff
SELECT team FROM staff s GROUP BY team HAVING count(*) >= (SELECT count(*) FROM teams t WHERE t.team = s.team) + 1
SELECT id + 1 AS next, sum(next) FROM staff GROUP BY id
SELECT sum((SELECT max(id) FROM staff)) AS a FROM staff

-- Set operations
SELECT team FROM staff UNION SELECT team FROM teams
SELECT team, pay FROM staff UNION ALL SELECT 1.5, team FROM teams UNION ALL SELECT NULL, NULL
SELECT team FROM staff INTERSECT SELECT team FROM teams
SELECT team FROM staff INTERSECT ALL SELECT team FROM staff WHERE id <> 3
SELECT team FROM staff EXCEPT ALL SELECT team FROM teams
SELECT team FROM staff MINUS SELECT team FROM teams
SELECT 1 UNION SELECT 2 INTERSECT SELECT 3 UNION ALL SELECT 1
SELECT id FROM staff UNION SELECT '7'
> (SELECT id FROM staff ORDER BY id DESC LIMIT 2) UNION ALL (SELECT team FROM teams) ORDER BY -id LIMIT 4
SELECT id, name FROM staff UNION SELECT team FROM teams
SELECT map(1, 2) UNION SELECT map(1, 2)
SELECT count(*) FROM (SELECT DISTINCT team, pay FROM staff)
SELECT DISTINCT CAST(x AS DOUBLE) AS x FROM VALUES ('-0.0'), ('0.0'), ('NaN'), ('NaN') AS t(x)

-- Groups
SELECT team + 1, (team + 1) * 2 AS twice, sum(pay) / count(*) AS mean FROM staff GROUP BY team + 1
SELECT upper(name) AS n, pay > 60, 1, count(*) FROM staff GROUP BY n, 2, 3
SELECT id % 2 AS id, count(*) FROM staff GROUP BY id
SELECT team, 'k' AS k, pay IS NULL, max(id) + team AS top FROM staff GROUP BY ALL
SELECT 'k' AS k, count(*) FROM staff WHERE false GROUP BY ALL
SELECT 'k' AS k FROM staff WHERE false GROUP BY k
SELECT t.st.a, count(*) FROM (SELECT named_struct('a', team) AS st FROM staff) t GROUP BY st.a
SELECT team, sum(pay) AS total, total / 2 AS half FROM staff GROUP BY team HAVING total > 60 AND min(id) < 5
SELECT team, sum(pay) AS pay FROM staff GROUP BY team HAVING pay > 100 OR min(pay) < 30
SELECT team + 100 AS team FROM staff GROUP BY team HAVING team < 30
SELECT team + 1 AS t FROM staff GROUP BY team + 1 HAVING team + 1 > 11
SELECT 1 AS one FROM staff HAVING count(*) > 1
SELECT 1 AS one FROM staff HAVING true
SELECT name, count(*) FROM staff GROUP BY team
SELECT count(*) FROM staff GROUP BY 1
SELECT count(*) FROM staff GROUP BY 2
SELECT team FROM staff GROUP BY team HAVING id > 1
SELECT id FROM staff WHERE sum(id) > 1
SELECT team, pay, sum(team), count(*), grouping(team), grouping_id(), grouping_id(team, pay) FROM staff GROUP BY ROLLUP (team, pay)
SELECT team, id % 2 AS odd, count(*), grouping(id % 2) AS g FROM staff GROUP BY CUBE (team, odd) HAVING grouping(team) = 1
SELECT team, pay, count(*), grouping_id() FROM staff GROUP BY GROUPING SETS ((pay, team), team, (team), ())
SELECT team, pay, name, count(*), grouping_id() FROM staff GROUP BY name, ROLLUP ((team, pay))
SELECT team, pay, count(*) FROM staff GROUP BY team, pay WITH ROLLUP
SELECT team, pay, count(*) FROM staff GROUP BY 1, 2 WITH CUBE
SELECT team, pay, count(*), grouping_id() FROM staff GROUP BY team, pay GROUPING SETS (pay, ())
SELECT team, count(*) FROM staff WHERE false GROUP BY ROLLUP (team)
SELECT team, grouping__id FROM staff GROUP BY ROLLUP (team)
SELECT 'k' AS k, team, count(*) FROM staff GROUP BY k, ROLLUP (team)
! SELECT 1 AS k, count(*) FROM staff GROUP BY ROLLUP (k)
SELECT grouping(team) FROM staff GROUP BY team

-- Order
> SELECT name FROM staff ORDER BY pay DESC, id
> SELECT -id AS id, name FROM staff ORDER BY id
> SELECT -id AS id FROM staff s ORDER BY s.id
> SELECT -id AS n FROM staff ORDER BY pay NULLS LAST, n + id, n
> SELECT pay, name FROM staff ORDER BY 1 DESC NULLS FIRST, 2
> SELECT pay, id FROM staff ORDER BY ALL DESC
> SELECT team FROM staff GROUP BY team ORDER BY sum(pay) DESC, count(*)
> SELECT team, -sum(pay) AS pay FROM staff GROUP BY team ORDER BY pay
> SELECT team, count(*) FROM staff GROUP BY ROLLUP (team) ORDER BY grouping(team) DESC, count(*), team
> SELECT DISTINCT team + 1 FROM staff ORDER BY team + 1 DESC
> SELECT DISTINCT team AS t FROM staff ORDER BY team DESC
> SELECT DISTINCT count(*) FROM staff GROUP BY team ORDER BY count(*) DESC
> SELECT DISTINCT s.team FROM staff s ORDER BY s.team DESC
> SELECT id, id FROM staff ORDER BY id DESC
> SELECT tags FROM teams ORDER BY tags
> SELECT id FROM staff ORDER BY struct(pay, name) DESC
> SELECT id FROM staff s ORDER BY (SELECT count(*) FROM staff o WHERE o.pay > s.pay), id
> SELECT upper(name) AS n FROM (SELECT * FROM staff ORDER BY pay DESC, id) WHERE id IN (1, 2, 3, 4, 6, 7, 8, 9) LIMIT 3
> SELECT id FROM (SELECT * FROM staff ORDER BY id DESC) s WHERE EXISTS (SELECT 1 FROM teams WHERE team = s.team)
> SELECT id FROM staff ORDER BY id LIMIT 1 + 1 OFFSET 1
> SELECT id FROM staff ORDER BY id LIMIT ALL OFFSET 3
SELECT id FROM staff LIMIT 0
SELECT id FROM staff LIMIT -1
SELECT id FROM staff ORDER BY 2
SELECT DISTINCT team FROM staff ORDER BY pay
SELECT id FROM staff ORDER BY max(id)
SELECT id FROM staff DISTRIBUTE BY team SORT BY pay DESC
SELECT id FROM staff CLUSTER BY team

-- PIVOT and UNPIVOT
SELECT * FROM (SELECT team, pay, id % 2 AS odd FROM staff) PIVOT (sum(pay) FOR team IN (10, 20 AS twenty, NULL, '99'))
SELECT * FROM (SELECT team, pay, id % 2 AS odd FROM staff) PIVOT (count(*), round(avg(pay)) AS mean, max(pay) FOR team IN (10, 40))
SELECT * FROM (SELECT team, name, id % 2 AS odd FROM staff) PIVOT (count(*) AS n, first(name) AS who, collect_list(name) AS everyone FOR team IN (20, 40))
SELECT * FROM (SELECT team, name, id FROM staff) PIVOT (max(id) FOR (team, name) IN ((10, 'Ana') AS a, (40, 'Ed')))
SELECT * FROM VALUES (1, 'a', 2) AS t(k, c, v) PIVOT (sum(v) FOR c IN ('a', 'b'))
SELECT * FROM (SELECT id, team FROM staff) JOIN teams USING (team) PIVOT (count(id) FOR colour IN ('red'))
SELECT * FROM staff UNPIVOT (amount FOR what IN (team, pay AS wage))
SELECT u.* FROM staff UNPIVOT INCLUDE NULLS ((a, b) FOR what IN ((id, team) AS ids, (pay, team))) u
SELECT * FROM staff UNPIVOT (amount FOR what IN (team, name))

-- Generated column names
SELECT id + pay, -id, id % 2, id / 2, id DIV 2, CAST(id AS STRING), CAST(id + 1 AS BIGINT), upper(CAST(id AS STRING)), s.name || 'x', 1.50, 1e3, 2L, 'text', true, NULL, X'AB' FROM staff s
SELECT name IS NULL, name IS NOT NULL, id IN (1, 2), id NOT IN (1), NOT id > 1, id <> 1, id = 1 OR id <= 2 AND id >= 0 AND true, id <=> 1, id BETWEEN 1 AND 2, name LIKE 'A%', name RLIKE 'A' FROM staff
SELECT CASE WHEN id > 1 THEN 'x' ELSE name END, CASE id WHEN 1 THEN 2 END, if(id > 1, 1, 2), coalesce(pay, 0), nvl(name, ''), nullif(id, 1), round(pay), round(pay, 1), abs(id), length(name), trim(name), substring(name, 1, 2), lower(name) FROM staff
SELECT DATE '2020-01-01', TIMESTAMP '2020-01-01 01:02:03', TIMESTAMP_NTZ '2020-01-01 01:02:03.5', INTERVAL 1 DAY, year(DATE '2020-01-01'), tags[0], size(tags), named_struct('a', team), upper(named_struct('a', colour).a), transform(tags, x -> x + 1) FROM teams WHERE team = 10
