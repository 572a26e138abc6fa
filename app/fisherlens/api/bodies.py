"""A request's body, held to its limit: JSON, a form with files, or a bare file."""

import hashlib
import io
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, BinaryIO, cast

import orjson
from anyio.to_thread import run_sync
from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from fisherlens.api.queries import query_fields, with_body_fields
from fisherlens.api.service import Service, service_of
from fisherlens.core.errors import InvalidInput, TooLarge
from fisherlens.core.refusals import given
from fisherlens.jobs.blobs.folder import disk_errors
from fisherlens.jobs.idempotency import Key
from fisherlens.tables.formats.json_objects import parse_object

_IN_MEMORY_BYTES = 32 * 2**20
_PARSED_FOR_KEY_BYTES = 4 * 2**20  # a larger body is not worth parsing twice
_FORM_BYTES = 2**20  # for a form's own fields and boundaries


@dataclass(slots=True)
class Body:
    owner: str
    fields: dict[str, Any]  # from the query string and the form; blank ones are left out
    json: bytes | None = None
    files: dict[str, BinaryIO] = field(default_factory=dict)
    name: str | None = None  # of `file`
    size: int = 0

    @property
    def file(self) -> BinaryIO:
        if "file" not in self.files:
            raise InvalidInput("missing_file", "Send the table as the form field `file`.")
        return self.files["file"]

    async def work[T](
        self, service: Service, function: Callable[[], T], *, quick: bool = False
    ) -> T:
        """Run what is to be done with this body. It may be started twice: see `turns`."""
        return await service.turns.run(self.owner, function, self.size, quick=quick)

    def key(self, request: Request) -> Key | None:
        """The request's Idempotency-Key, with a digest of all that decides what it makes."""
        text = request.headers.get("idempotency-key")
        if not text:
            return None
        parts = [request.scope["path"], self.fields]
        if self.json is not None and self.size > _PARSED_FOR_KEY_BYTES:
            parts.append(hashlib.sha256(self.json).hexdigest())
        elif self.json is not None:  # the order of its keys and its spacing make no difference
            parts.append(parse_object(self.json))
        for name, file in sorted(self.files.items()):
            file.seek(0)
            parts.append([name, hashlib.file_digest(cast(Any, file), "sha256").hexdigest()])
        canonical = orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)
        return Key(text, hashlib.sha256(canonical).hexdigest())


def is_json(request: Request) -> bool:
    return _media_type(request).endswith("json")


async def receive_json(request: Request) -> Body:
    data = await receive_bytes(request, "max_json_bytes")
    return Body(request.scope["owner"], query_fields(request), json=data, size=len(data))


async def receive_bytes(request: Request, setting: str) -> bytes:
    return b"".join([chunk async for chunk in _stream(request, setting)])


@asynccontextmanager
async def receive(request: Request) -> AsyncIterator[Body]:
    async with AsyncExitStack() as cleanup:
        with disk_errors():
            if is_json(request):
                body = await receive_json(request)
            elif _media_type(request) == "multipart/form-data":
                body = await _receive_form(request, cleanup)
            else:
                body = await _receive_file(request, cleanup)
        yield body


async def _receive_form(request: Request, cleanup: AsyncExitStack) -> Body:
    stream = _stream(request, "max_upload_bytes", _FORM_BYTES)
    try:
        form = await MultiPartParser(request.headers, stream, max_files=2, max_fields=100).parse()
    except TooLarge:
        raise
    except (MultiPartException, ValueError, LookupError) as error:
        raise InvalidInput("invalid_form", f"The form cannot be read: {error}") from error
    cleanup.push_async_callback(form.close)
    body = Body(request.scope["owner"], query_fields(request))
    seen = set()
    for name, value in form.multi_items():
        if name in seen:
            detail = f"The form has the field {name!r} twice. Separate a list's items by commas."
            raise InvalidInput("invalid_form", detail)
        seen.add(name)
        if isinstance(value, str):
            body.fields = with_body_fields(body.fields, given({name: value}))
        elif value.filename or value.size:  # a browser sends an empty part for no file
            _attach(body, name, value)
    if name := next((name for name in ("file", "labels") if name in body.fields), ""):
        detail = f"`{name}` came as text. Send it as a file: curl -F {name}=@table.csv"
        raise InvalidInput("missing_file", detail)
    return body


def _attach(body: Body, name: str, upload: UploadFile) -> None:
    if name not in ("file", "labels"):
        raise InvalidInput("unknown_option", f"The table's field is `file`, not {name!r}.")
    body.files[name] = upload.file
    body.size += upload.size or 0
    if name == "file" and upload.filename:
        body.name = upload.filename[-255:].encode(errors="replace").decode()


async def _receive_file(request: Request, cleanup: AsyncExitStack) -> Body:
    if 0 <= _declared_size(request) <= _IN_MEMORY_BYTES:
        file: BinaryIO = io.BytesIO(await receive_bytes(request, "max_upload_bytes"))
    else:
        file = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        async for chunk in _stream(request, "max_upload_bytes"):
            await run_sync(file.write, chunk)
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    return Body(request.scope["owner"], query_fields(request), files={"file": file}, size=size)


async def _stream(request: Request, setting: str, allowance: int = 0) -> Any:
    limit = getattr(service_of(request).settings, setting)
    size = 0
    if _declared_size(request) <= limit + allowance:
        async for chunk in request.stream():
            size += len(chunk)
            if size > limit + allowance:
                break
            if chunk:  # so that a body of one chunk is joined without a copy
                yield chunk
        else:
            return
    remedy = "as a file (npy or CSV)" if setting == "max_json_bytes" else "in parts"
    detail = (
        f"The body is over the limit of {limit:,} bytes (FISHERLENS_{setting.upper()}). "
        f"Send the table {remedy}."
    )
    raise TooLarge("body_too_large", detail)


def _declared_size(request: Request) -> int:
    return int(request.headers.get("content-length", -1))


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()
