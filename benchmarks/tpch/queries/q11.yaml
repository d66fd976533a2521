name: q11
description: Important stock identification
inputs:
  partsupp: {format: parquet, path: partsupp.parquet}
  supplier: {format: parquet, path: supplier.parquet}
  nation: {format: parquet, path: nation.parquet}
transformations:
  - {type: join, input: supplier, on: ps_suppkey = s_suppkey}
  - {type: join, input: nation, on: s_nationkey = n_nationkey}
  - {type: filter, condition: "n_name = 'GERMANY'", into: stock}
  - {type: group_by, by: [], agg: [sum(ps_supplycost * ps_availqty) * 0.0001 AS threshold], into: total}
  - {type: group_by, from: stock, by: [ps_partkey], agg: [sum(ps_supplycost * ps_availqty) AS value]}
  - {type: join, input: total, on: value > threshold}
  - {type: drop, columns: [threshold]}
  - {type: sort, columns: [value], ascending: false}
output: {format: parquet, path: out}
