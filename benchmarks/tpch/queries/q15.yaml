name: q15
description: Top supplier
inputs:
  lineitem: {format: parquet, path: lineitem.parquet}
  supplier: {format: parquet, path: supplier.parquet}
transformations:
  - type: filter
    condition: l_shipdate >= DATE '1996-01-01' AND l_shipdate < DATE '1996-01-01' + INTERVAL '3' MONTH
  - {type: group_by, by: [l_suppkey], agg: [sum(l_extendedprice * (1 - l_discount)) AS total_revenue], into: revenue}
  - {type: group_by, by: [], agg: [max(total_revenue) AS total_revenue]}
  - {type: join, input: revenue, on: total_revenue}
  - {type: join, input: supplier, on: l_suppkey = s_suppkey}
  - {type: select, columns: [s_suppkey, s_name, s_address, s_phone, total_revenue]}
  - {type: sort, columns: [s_suppkey]}
output: {format: parquet, path: out}
