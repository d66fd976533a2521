name: q06
description: Forecasting revenue change
inputs:
  lineitem: {format: parquet, path: lineitem.parquet}
transformations:
  - type: filter
    condition: >-
      l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1994-01-01' + INTERVAL '1' YEAR
      AND l_discount BETWEEN 0.06 - 0.01 AND 0.06 + 0.01 AND l_quantity < 24
  - {type: group_by, by: [], agg: [sum(l_extendedprice * l_discount) AS revenue]}
output: {format: parquet, path: out}
