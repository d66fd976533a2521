name: q12
description: Shipping modes and order priority
inputs:
  lineitem: {format: parquet, path: lineitem.parquet}
  orders: {format: parquet, path: orders.parquet}
transformations:
  - type: filter
    condition: >-
      l_shipmode IN ('MAIL', 'SHIP') AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate
      AND l_receiptdate >= DATE '1994-01-01' AND l_receiptdate < DATE '1994-01-01' + INTERVAL '1' YEAR
  - {type: join, input: orders, on: l_orderkey = o_orderkey}
  - type: group_by
    by: [l_shipmode]
    agg:
      - sum(CASE WHEN o_orderpriority = '1-URGENT' OR o_orderpriority = '2-HIGH' THEN 1 ELSE 0 END) AS high_line_count
      - sum(CASE WHEN o_orderpriority <> '1-URGENT' AND o_orderpriority <> '2-HIGH' THEN 1 ELSE 0 END) AS low_line_count
  - {type: sort, columns: [l_shipmode]}
output: {format: parquet, path: out}
