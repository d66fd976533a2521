# yaml-language-server: $schema=levada.schema.json
name: orders
description: Cleans an order feed, checks it, and writes it as Parquet.

params:
  status: {type: string, default: confirmed}  # levada run pipeline.yaml --param status=cancelled

input:
  format: csv
  path: data/orders.csv

transformations:
  - type: filter
    condition: status = '{status}'
  - type: with_column
    column: revenue
    expression: cast(quantity * unit_price AS decimal(10,2))
  - type: drop_duplicates
    columns: [id]

validations:
  on_failure: warn
  rules:
    - {type: not_null, columns: [id, customer]}
    - {type: unique, columns: [id]}
    - {type: range, column: quantity, min: 1}
  outputs:
    invalid: {format: json, path: out/invalid, annotate: why}

output:
  format: parquet
  path: out/orders
  mode: overwrite
  partition_by: [country]
