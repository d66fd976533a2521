name: customers
input:
  format: rows
  schema: id int, is_closed boolean, is_stale boolean, changed_at date
  options: {values: [[1, false, false, 2026-01-04]]}
