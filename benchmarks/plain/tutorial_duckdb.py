"""The tutorial pipeline as someone would write it with DuckDB."""

import os

import duckdb

db = duckdb.connect()
db.execute("""
    CREATE TABLE orders AS
    SELECT DISTINCT ON (id) *, now() AS ingestion_ts, quantidade * preco_unitario AS receita
    FROM read_csv('data/pedidos.csv', types = {quantidade: 'INTEGER', preco_unitario: 'DOUBLE', data_pedido: 'DATE'})
    WHERE status = 'CONFIRMADO'
""")
print(db.execute("SELECT count(*), count(id), count(cliente), count(DISTINCT id) FROM orders").fetchone())
os.makedirs("out", exist_ok=True)
db.execute("COPY orders TO 'out/pedidos' (FORMAT parquet, PARTITION_BY (pais), OVERWRITE)")
