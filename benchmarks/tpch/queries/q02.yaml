name: q02
description: Minimum cost supplier
inputs:
  partsupp: {format: parquet, path: partsupp.parquet}
  supplier: {format: parquet, path: supplier.parquet}
  nation: {format: parquet, path: nation.parquet}
  region: {format: parquet, path: region.parquet}
  part: {format: parquet, path: part.parquet}
transformations:
  - {type: join, input: supplier, on: ps_suppkey = s_suppkey}
  - {type: join, input: nation, on: s_nationkey = n_nationkey}
  - {type: join, input: region, on: n_regionkey = r_regionkey}
  - {type: filter, condition: "r_name = 'EUROPE'"}
  - {type: join, input: part, on: ps_partkey = p_partkey}
  - {type: filter, condition: "p_size = 15 AND p_type LIKE '%BRASS'"}
  - {type: with_column, column: least_cost, expression: min(ps_supplycost) OVER (PARTITION BY p_partkey)}
  - {type: filter, condition: ps_supplycost = least_cost}
  - {type: select, columns: [s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment]}
  - {type: limit, count: 100, order_by: [s_acctbal desc, n_name, s_name, p_partkey]}
output: {format: parquet, path: out}
