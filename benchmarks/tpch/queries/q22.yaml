name: q22
description: Global sales opportunity
inputs:
  customer: {format: parquet, path: customer.parquet}
  orders: {format: parquet, path: orders.parquet}
transformations:
  - {type: with_column, column: cntrycode, expression: "substring(c_phone, 1, 2)"}
  - {type: filter, condition: "cntrycode IN ('13', '31', '23', '29', '30', '18', '17')", into: local}
  - {type: filter, condition: c_acctbal > 0.00}
  - {type: group_by, by: [], agg: [avg(c_acctbal) AS average], into: usual}
  - {type: join, from: local, input: usual, on: c_acctbal > average}
  - {type: join, input: orders, how: anti, on: c_custkey = o_custkey}
  - {type: group_by, by: [cntrycode], agg: [count(*) AS numcust, sum(c_acctbal) AS totacctbal]}
  - {type: sort, columns: [cntrycode]}
output: {format: parquet, path: out}
