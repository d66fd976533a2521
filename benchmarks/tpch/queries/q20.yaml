name: q20
description: Potential part promotion
inputs:
  lineitem: {format: parquet, path: lineitem.parquet}
  partsupp: {format: parquet, path: partsupp.parquet}
  part: {format: parquet, path: part.parquet}
  supplier: {format: parquet, path: supplier.parquet}
  nation: {format: parquet, path: nation.parquet}
transformations:
  - type: filter
    condition: l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1994-01-01' + INTERVAL '1' YEAR
  - {type: group_by, by: [l_partkey, l_suppkey], agg: [0.5 * sum(l_quantity) AS half], into: shipped}
  - {type: join, from: partsupp, input: part, how: semi, on: "ps_partkey = p_partkey AND p_name LIKE 'forest%'"}
  - {type: join, input: shipped, on: ps_partkey = l_partkey AND ps_suppkey = l_suppkey}
  - {type: filter, condition: ps_availqty > half, into: excess}
  - {type: join, from: supplier, input: excess, how: semi, on: s_suppkey = ps_suppkey}
  - {type: join, input: nation, on: s_nationkey = n_nationkey}
  - {type: filter, condition: "n_name = 'CANADA'"}
  - {type: select, columns: [s_name, s_address]}
  - {type: sort, columns: [s_name]}
output: {format: parquet, path: out}
