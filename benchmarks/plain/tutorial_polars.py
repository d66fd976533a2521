"""The tutorial pipeline as someone would write it with Polars."""

import datetime

import polars as pl

types = {"quantidade": pl.Int32, "preco_unitario": pl.Float64, "data_pedido": pl.Date}
orders = (
    pl.scan_csv("data/pedidos.csv", schema_overrides=types)
    .filter(pl.col("status") == "CONFIRMADO")
    .with_columns(
        ingestion_ts=datetime.datetime.now(datetime.UTC), receita=pl.col("quantidade") * pl.col("preco_unitario")
    )
    .unique("id")
    .collect()
)
print(orders.height, orders["id"].null_count(), orders["cliente"].null_count(), orders["id"].n_unique())
orders.write_parquet("out/pedidos", partition_by="pais", compression="snappy")
