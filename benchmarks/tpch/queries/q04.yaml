name: q04
description: Order priority checking
inputs:
  orders: {format: parquet, path: orders.parquet}
  lineitem: {format: parquet, path: lineitem.parquet}
transformations:
  - type: filter
    condition: o_orderdate >= DATE '1993-07-01' AND o_orderdate < DATE '1993-07-01' + INTERVAL '3' MONTH
  - {type: join, input: lineitem, how: semi, on: o_orderkey = l_orderkey AND l_commitdate < l_receiptdate}
  - {type: group_by, by: [o_orderpriority], agg: [count(*) AS order_count]}
  - {type: sort, columns: [o_orderpriority]}
output: {format: parquet, path: out}
