name: q18
description: Large volume customer
inputs:
  lineitem: {format: parquet, path: lineitem.parquet}
  orders: {format: parquet, path: orders.parquet}
  customer: {format: parquet, path: customer.parquet}
transformations:
  - {type: group_by, by: [l_orderkey], agg: [sum(l_quantity) AS total]}
  - {type: filter, condition: total > 300, into: large}
  - {type: join, from: orders, input: large, how: semi, on: o_orderkey = l_orderkey}
  - {type: join, input: customer, on: o_custkey = c_custkey}
  - {type: join, input: lineitem, on: o_orderkey = l_orderkey}
  - type: group_by
    by: [c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice]
    agg: [sum(l_quantity) AS quantity]
  - {type: limit, count: 100, order_by: [o_totalprice desc, o_orderdate]}
output: {format: parquet, path: out}
