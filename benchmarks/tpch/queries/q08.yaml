name: q08
description: National market share
inputs:
  lineitem: {format: parquet, path: lineitem.parquet}
  part: {format: parquet, path: part.parquet}
  supplier: {format: parquet, path: supplier.parquet}
  orders: {format: parquet, path: orders.parquet}
  customer: {format: parquet, path: customer.parquet}
  nation: {format: parquet, path: nation.parquet}
  region: {format: parquet, path: region.parquet}
transformations:
  - {type: join, input: part, on: l_partkey = p_partkey}
  - {type: join, input: supplier, on: l_suppkey = s_suppkey}
  - {type: join, input: orders, on: l_orderkey = o_orderkey}
  - {type: join, input: customer, on: o_custkey = c_custkey}
  - {type: join, input: nation, on: c_nationkey = n_nationkey}
  - {type: join, input: region, on: n_regionkey = r_regionkey}
  - type: join
    input: nation
    with_transformations: [{type: select, columns: [n_nationkey AS s_nationkey, n_name AS nation]}]
    on: s_nationkey
  - type: filter
    condition: >-
      r_name = 'AMERICA' AND o_orderdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
      AND p_type = 'ECONOMY ANODIZED STEEL'
  - {type: with_column, columns: {o_year: year(o_orderdate), volume: l_extendedprice * (1 - l_discount)}}
  - type: group_by
    by: [o_year]
    agg: ["sum(CASE WHEN nation = 'BRAZIL' THEN volume ELSE 0 END) / sum(volume) AS mkt_share"]
  - {type: sort, columns: [o_year]}
output: {format: parquet, path: out}
