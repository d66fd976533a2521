name: q05
description: Local supplier volume
inputs:
  customer: {format: parquet, path: customer.parquet}
  orders: {format: parquet, path: orders.parquet}
  lineitem: {format: parquet, path: lineitem.parquet}
  supplier: {format: parquet, path: supplier.parquet}
  nation: {format: parquet, path: nation.parquet}
  region: {format: parquet, path: region.parquet}
transformations:
  - {type: join, input: orders, on: c_custkey = o_custkey}
  - {type: join, input: lineitem, on: o_orderkey = l_orderkey}
  - {type: join, input: supplier, on: l_suppkey = s_suppkey AND c_nationkey = s_nationkey}
  - {type: join, input: nation, on: s_nationkey = n_nationkey}
  - {type: join, input: region, on: n_regionkey = r_regionkey}
  - type: filter
    condition: >-
      r_name = 'ASIA' AND o_orderdate >= DATE '1994-01-01' AND o_orderdate < DATE '1994-01-01' + INTERVAL '1' YEAR
  - {type: group_by, by: [n_name], agg: [sum(l_extendedprice * (1 - l_discount)) AS revenue]}
  - {type: sort, columns: [revenue], ascending: false}
output: {format: parquet, path: out}
