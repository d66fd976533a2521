name: q16
description: Parts and supplier relationship
inputs:
  part: {format: parquet, path: part.parquet}
  partsupp: {format: parquet, path: partsupp.parquet}
  supplier: {format: parquet, path: supplier.parquet}
transformations:
  - type: filter
    condition: >-
      p_brand <> 'Brand#45' AND p_type NOT LIKE 'MEDIUM POLISHED%' AND p_size IN (49, 14, 23, 45, 19, 3, 36, 9)
  - {type: join, input: partsupp, on: p_partkey = ps_partkey}
  - type: join
    input: supplier
    with_transformations: [{type: filter, condition: "s_comment LIKE '%Customer%Complaints%'"}]
    how: anti
    on: ps_suppkey = s_suppkey
  - {type: group_by, by: [p_brand, p_type, p_size], agg: [count(DISTINCT ps_suppkey) AS supplier_cnt]}
  - {type: sort, columns: [supplier_cnt, p_brand, p_type, p_size], ascending: [false, true, true, true]}
output: {format: parquet, path: out}
