name: rules
inputs:
  orders: {format: csv, path: orders.csv}
  customers: {format: csv, path: customers.csv}
  branches: {format: rows, schema: "code string, is_open boolean", options: {values: [[porto, true]]}}
  ledger: {format: rows, schema: "branch string, total int", options: {values: [[porto, 17]]}}
outputs: []
