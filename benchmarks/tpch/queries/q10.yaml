name: q10
description: Returned item reporting
inputs:
  customer: {format: parquet, path: customer.parquet}
  orders: {format: parquet, path: orders.parquet}
  lineitem: {format: parquet, path: lineitem.parquet}
  nation: {format: parquet, path: nation.parquet}
transformations:
  - {type: join, input: orders, on: c_custkey = o_custkey}
  - {type: join, input: lineitem, on: o_orderkey = l_orderkey}
  - {type: join, input: nation, on: c_nationkey = n_nationkey}
  - type: filter
    condition: >-
      o_orderdate >= DATE '1993-10-01' AND o_orderdate < DATE '1993-10-01' + INTERVAL '3' MONTH AND l_returnflag = 'R'
  - type: group_by
    by: [c_custkey, c_name, c_acctbal, c_phone, n_name, c_address, c_comment]
    agg: [sum(l_extendedprice * (1 - l_discount)) AS revenue]
  - {type: select, columns: [c_custkey, c_name, revenue, c_acctbal, n_name, c_address, c_phone, c_comment]}
  - {type: limit, count: 20, order_by: [revenue desc]}
output: {format: parquet, path: out}
