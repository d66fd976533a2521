name: formats
input: {format: csv, path: data/orders.csv}
output: {format: parquet, path: out/formats}
