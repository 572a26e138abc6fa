"""A real S3 server on loopback."""

import logging
import threading
from contextlib import contextmanager
from uuid import uuid4

import httpx
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server


@contextmanager
def running_s3(quirk=lambda app: app):
    """Gives the settings of an empty bucket. `quirk` wraps the WSGI application."""
    app = DomainDispatcherApplication(create_backend_app)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, quirk(app), threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    bucket = uuid4().hex
    httpx.put(f"{endpoint}/{bucket}", trust_env=False).raise_for_status()
    try:
        yield {
            "store_url": f"s3://{bucket}/lens",
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_REGION": "us-east-1",
        }
    finally:
        server.shutdown()
