name: q21
description: Suppliers who kept orders waiting
inputs:
  lineitem: {format: parquet, path: lineitem.parquet}
  supplier: {format: parquet, path: supplier.parquet}
  orders: {format: parquet, path: orders.parquet}
  nation: {format: parquet, path: nation.parquet}
transformations:
  - {type: filter, condition: l_receiptdate > l_commitdate, into: late}
  - {type: join, input: supplier, on: l_suppkey = s_suppkey}
  - {type: join, input: orders, on: l_orderkey = o_orderkey}
  - {type: join, input: nation, on: s_nationkey = n_nationkey}
  - {type: filter, condition: "o_orderstatus = 'F' AND n_name = 'SAUDI ARABIA'"}
  - {type: join, input: lineitem, how: semi, on: l.l_orderkey = r.l_orderkey AND l.l_suppkey <> r.l_suppkey}
  - {type: join, input: late, how: anti, on: l.l_orderkey = r.l_orderkey AND l.l_suppkey <> r.l_suppkey}
  - {type: group_by, by: [s_name], agg: [count(*) AS numwait]}
  - {type: limit, count: 100, order_by: [numwait desc, s_name]}
output: {format: parquet, path: out}
