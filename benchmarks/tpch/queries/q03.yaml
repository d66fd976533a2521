name: q03
description: Shipping priority
inputs:
  customer: {format: parquet, path: customer.parquet}
  orders: {format: parquet, path: orders.parquet}
  lineitem: {format: parquet, path: lineitem.parquet}
transformations:
  - {type: filter, condition: "c_mktsegment = 'BUILDING'"}
  - {type: join, input: orders, on: c_custkey = o_custkey}
  - {type: join, input: lineitem, on: o_orderkey = l_orderkey}
  - {type: filter, condition: "o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'"}
  - type: group_by
    by: [l_orderkey, o_orderdate, o_shippriority]
    agg: [sum(l_extendedprice * (1 - l_discount)) AS revenue]
  - {type: select, columns: [l_orderkey, revenue, o_orderdate, o_shippriority]}
  - {type: limit, count: 10, order_by: [revenue desc, o_orderdate]}
output: {format: parquet, path: out}
