"""`levada serve`."""

import json
import os
import re
from argparse import Namespace
from pathlib import Path

from levada.errors import LevadaError
from levada.migrate.service.assisting import ModelChoice
from levada.migrate.service.local.stores import opened_folder
from levada.migrate.service.local.supervisor import Settings, Supervisor
from levada.models import open_model
from levada.process import usual_workers
from levada.web import Listener


def execute(options: Namespace) -> int:
    if not re.fullmatch(r"(?:[A-Za-z0-9._~-]{16,})?", token := os.environ.get("LEVADA_TOKEN", "")):
        raise LevadaError("LEVADA_TOKEN must have 16 or more letters, digits, dots, hyphens or underscores")
    listener = Listener(options.port, extra="service", token=token)
    from levada.migrate.service.local.app import Application

    model = ModelChoice(options.model, options.model_url, options.token_limit)
    if model.name or model.url:
        open_model(model.name, url=model.url)  # To refuse a mistake now, and not in every job.
    settings = Settings(Path(options.data).absolute(), options.timeout, options.retention, model)
    workers = options.workers or usual_workers()
    with opened_folder(settings.folder), Supervisor(settings, workers) as supervisor:
        application = Application(supervisor.local, settings.retention_days)
        print(json.dumps({"success": True, "url": listener.url}) if options.json else listener.url, flush=True)
        listener.serve(application.asgi, most_bytes=application.api.most_bytes)
    return 0
