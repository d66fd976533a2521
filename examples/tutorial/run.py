from levada import Levada

fw = Levada(spark={"app_name": "demo", "master": "local[*]"})
result = fw.run("pedidos.json")

print(result.summary())
for check in result.validation_results:
    print(f"  {check.rule_type}: {'ok' if check.passed else check.message}")

fw.stop()
