name: q09
description: Product type profit measure
inputs:
  lineitem: {format: parquet, path: lineitem.parquet}
  part: {format: parquet, path: part.parquet}
  supplier: {format: parquet, path: supplier.parquet}
  partsupp: {format: parquet, path: partsupp.parquet}
  orders: {format: parquet, path: orders.parquet}
  nation: {format: parquet, path: nation.parquet}
transformations:
  - {type: join, input: part, on: l_partkey = p_partkey}
  - {type: filter, condition: "p_name LIKE '%green%'"}
  - {type: join, input: supplier, on: l_suppkey = s_suppkey}
  - {type: join, input: partsupp, on: l_suppkey = ps_suppkey AND l_partkey = ps_partkey}
  - {type: join, input: orders, on: l_orderkey = o_orderkey}
  - {type: join, input: nation, on: s_nationkey = n_nationkey}
  - type: select
    columns:
      - n_name AS nation
      - year(o_orderdate) AS o_year
      - l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity AS amount
  - {type: group_by, by: [nation, o_year], agg: [sum(amount) AS sum_profit]}
  - {type: sort, columns: [nation, o_year], ascending: [true, false]}
output: {format: parquet, path: out}
