"""The API process of `fisherlens serve`, which hands it a listening socket by descriptor."""

import gc
import socket
import sys
from functools import partial
from typing import Any, cast

import uvicorn
from threadpoolctl import threadpool_limits

from fisherlens.api import connections
from fisherlens.api.app import create_app
from fisherlens.core.errors import FisherlensError
from fisherlens.logs import configure_logs
from fisherlens.processes import allow_descriptors, reuse_freed_memory
from fisherlens.settings import Settings

_TICKS_PER_SECOND = 10  # of uvicorn's main loop

threadpool_limits(1)  # requests run side by side, and the other cores are the workers'
reuse_freed_memory()
settings = Settings()
configure_logs(settings.log_level)
allow_descriptors(connections.count_descriptors_needed(settings))
try:
    app = create_app(settings)
except FisherlensError as refusal:
    sys.exit(f"fisherlens: {refusal}")
gc.freeze()  # or each full collection stops the loop to go through every imported object


class Server(uvicorn.Server):
    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_PER_SECOND == 0:
            opened = cast(set[connections.Connection], self.server_state.connections)
            connections.close_silent(opened, settings.max_idle_seconds)
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        app.service.news.close()
        await super().shutdown(sockets)


config = uvicorn.Config(
    app,
    http=cast(Any, partial(connections.Connection, connections.count_connections(settings))),
    log_config=None,
    access_log=False,
    server_header=False,
    proxy_headers=False,
    ws="none",
    timeout_keep_alive=settings.max_idle_seconds,
    timeout_graceful_shutdown=int(settings.drain_seconds),
)
listener = socket.socket(fileno=int(sys.argv[1]))
connections.limit_unsent_bytes(listener)
Server(config).run(sockets=[listener])
