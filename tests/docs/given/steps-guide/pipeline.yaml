name: steps
inputs:
  orders:
    format: rows
    schema: id int, line int, updated_at date, total int, customer string, customer_id int, name string, amount bigint, account int, booked_at date
    options: {values: [[1, 1, 2026-01-04, 30, Ana, 1, pen, 30, 7, 2026-01-04], [2, 1, 2026-01-05, 2000, Rui, 9, desk, 2000, 7, 2026-01-05]]}
  customers: {format: rows, schema: "id int, name string, sk bigint", options: {values: [[1, Ana, 5]]}}
  yesterday:
    format: rows
    schema: id int, line int, updated_at date, total int, customer string, customer_id int, name string, amount bigint, account int, booked_at date
    options: {values: [[1, 1, 2026-01-03, 20, Ana, 1, pen, 20, 7, 2026-01-03]]}
  lines: {format: rows, schema: value string, options: {values: [["1|pen|1.50"], ["no record"]]}}
  east: {format: csv, path: data/west.csv}
  north: {format: csv, path: data/west.csv}
  south: {format: csv, path: data/west.csv}
output: {format: parquet, path: out/steps}
