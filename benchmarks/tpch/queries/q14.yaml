name: q14
description: Promotion effect
inputs:
  lineitem: {format: parquet, path: lineitem.parquet}
  part: {format: parquet, path: part.parquet}
transformations:
  - type: filter
    condition: l_shipdate >= DATE '1995-09-01' AND l_shipdate < DATE '1995-09-01' + INTERVAL '1' MONTH
  - {type: join, input: part, on: l_partkey = p_partkey}
  - {type: with_column, column: revenue, expression: l_extendedprice * (1 - l_discount)}
  - type: group_by
    by: []
    agg: ["100.00 * sum(CASE WHEN p_type LIKE 'PROMO%' THEN revenue ELSE 0 END) / sum(revenue) AS promo_revenue"]
output: {format: parquet, path: out}
