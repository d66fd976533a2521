name: q13
description: Customer distribution
inputs:
  customer: {format: parquet, path: customer.parquet}
  orders: {format: parquet, path: orders.parquet}
transformations:
  - {type: join, input: orders, how: left, on: "c_custkey = o_custkey AND o_comment NOT LIKE '%special%requests%'"}
  - {type: group_by, by: [c_custkey], agg: [count(o_orderkey) AS c_count]}
  - {type: group_by, by: [c_count], agg: [count(*) AS custdist]}
  - {type: sort, columns: [custdist, c_count], ascending: false}
output: {format: parquet, path: out}
