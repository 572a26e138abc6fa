"""The API process of `fisherlens serve`, which hands it a listening socket by descriptor."""

import socket
import sys
from types import FrameType

import uvicorn
from threadpoolctl import threadpool_limits

from fisherlens.api.app import create_app
from fisherlens.logs import configure_logs
from fisherlens.processes import reuse_freed_memory
from fisherlens.settings import Settings

threadpool_limits(1)  # requests run side by side, and the other cores are the workers'
reuse_freed_memory()
settings = Settings()
configure_logs(settings.log_level)
app = create_app(settings)


class Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        app.service.closing = True
        super().handle_exit(sig, frame)


config = uvicorn.Config(
    app,
    log_config=None,
    access_log=False,
    server_header=False,
    proxy_headers=False,
    ws="none",
    timeout_keep_alive=75,  # longer than clients' pools keep a connection, so they close it first
    timeout_graceful_shutdown=int(settings.drain_seconds),
)
Server(config).run(sockets=[socket.socket(fileno=int(sys.argv[1]))])
