name: q07
description: Volume shipping
inputs:
  lineitem: {format: parquet, path: lineitem.parquet}
  supplier: {format: parquet, path: supplier.parquet}
  orders: {format: parquet, path: orders.parquet}
  customer: {format: parquet, path: customer.parquet}
  nation: {format: parquet, path: nation.parquet}
transformations:
  - {type: filter, condition: "l_shipdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'"}
  - {type: join, input: supplier, on: l_suppkey = s_suppkey}
  - {type: join, input: orders, on: l_orderkey = o_orderkey}
  - {type: join, input: customer, on: o_custkey = c_custkey}
  - type: join
    input: nation
    with_transformations: [{type: select, columns: [n_nationkey AS s_nationkey, n_name AS supp_nation]}]
    on: s_nationkey
  - type: join
    input: nation
    with_transformations: [{type: select, columns: [n_nationkey AS c_nationkey, n_name AS cust_nation]}]
    on: c_nationkey
  - type: filter
    condition: >-
      (supp_nation = 'FRANCE' AND cust_nation = 'GERMANY') OR (supp_nation = 'GERMANY' AND cust_nation = 'FRANCE')
  - {type: with_column, column: l_year, expression: year(l_shipdate)}
  - type: group_by
    by: [supp_nation, cust_nation, l_year]
    agg: [sum(l_extendedprice * (1 - l_discount)) AS revenue]
  - {type: sort, columns: [supp_nation, cust_nation, l_year]}
output: {format: parquet, path: out}
