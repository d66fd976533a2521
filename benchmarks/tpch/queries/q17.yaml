name: q17
description: Small-quantity-order revenue
inputs:
  lineitem: {format: parquet, path: lineitem.parquet}
  part: {format: parquet, path: part.parquet}
transformations:
  - {type: join, input: part, on: l_partkey = p_partkey}
  - {type: filter, condition: "p_brand = 'Brand#23' AND p_container = 'MED BOX'", into: chosen}
  - {type: group_by, by: [p_partkey], agg: [0.2 * avg(l_quantity) AS small]}
  - {type: join, input: chosen, on: p_partkey}
  - {type: filter, condition: l_quantity < small}
  - {type: group_by, by: [], agg: [sum(l_extendedprice) / 7.0 AS avg_yearly]}
output: {format: parquet, path: out}
