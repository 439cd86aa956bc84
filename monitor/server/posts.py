"""Takes the bodies of concurrent requests as one batch, and answers each for its own rows."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from http import HTTPStatus
from itertools import islice
from typing import Any

from msgspec import Struct

from monitor.config.schema import Kind
from monitor.domain.batch import Batch
from monitor.engine.shards import Shards
from monitor.errors import InputError, StorageError, TooLargeError
from monitor.inputs.decode.decode import Decoder, Decoders
from monitor.inputs.decode.json_rows import MOST_ROWS, first_keys
from monitor.inputs.decode.raw import RawRows, concatenate
from monitor.inputs.files.table import GZIP_MARK
from monitor.inputs.platforms import cloudevents
from monitor.logs import log
from monitor.server.gunzip import gunzip

ERRORS_LISTED = 20

Reply = tuple[HTTPStatus, dict[str, Any]]


class Post(Struct, frozen=True):
    kind: Kind
    body: bytes
    # Whether the rows use the default field names, whatever `fields` says.
    default_names: bool = False
    # For a CloudEvent.
    headers: Mapping[str, str] | None = None


def take_posts(shards: Shards, decoders: Decoders, posts: Sequence[Post]) -> list[Reply]:
    """Concurrent requests have no order, so predictions go first and spare their labels a wait."""
    replies: dict[int, Reply] = {}
    now = shards.latest_time()
    for kind in ("prediction", "label"):
        if own := {n: post for n, post in enumerate(posts) if post.kind == kind}:
            replies |= _take_kind(shards, decoders.get(shards.config, kind), own, now)
    return [replies[n] for n in range(len(posts))]


def _take_kind(
    shards: Shards, decoder: Decoder, posts: dict[int, Post], now: int
) -> dict[int, Reply]:
    replies: dict[int, Reply] = {}
    parts: dict[int, RawRows] = {}
    size = 0
    for number, post in posts.items():
        try:
            raw = _parse(post, decoder)
            size += decoder.check_size(raw)
            parts[number] = raw
        except InputError as error:
            replies[number] = _unreadable(error)
            shards.rejections.note(shards.main.clock(), decoder.kind, 1, str(error))
            with suppress(StorageError):
                shards.main.count_unreadable(decoder.kind)
        if size >= MOST_ROWS:
            replies |= _commit(shards, decoder, parts, now)
            parts, size = {}, 0
    return replies | _commit(shards, decoder, parts, now)


def _parse(post: Post, decoder: Decoder) -> RawRows:
    body = _inflate(post.body, decoder.config.limits.body_bytes)
    if post.headers is None:
        raw = decoder.parsers[post.default_names].parse(body)
        if not post.default_names:
            decoder.selection.reject_if_misspelt(raw, lambda: first_keys(body))
        return raw
    events = cloudevents.convert(post.headers, body, decoder.config)
    return decoder.parsers[True].from_values(events, lambda row: row + 1)


def _commit(
    shards: Shards, decoder: Decoder, parts: dict[int, RawRows], now: int
) -> dict[int, Reply]:
    raw = concatenate(list(parts.values()))
    if not raw.size:
        return dict.fromkeys(parts, (HTTPStatus.OK, {"accepted": 0, "rejected": 0}))
    batch = decoder.decode(raw, now)
    try:
        shards.ingest(batch)
    except StorageError as error:
        log.warning("cannot store events", error=str(error))
        problem = {"error": f"these rows were not stored, so send them again later: {error}"}
        return dict.fromkeys(parts, (HTTPStatus.SERVICE_UNAVAILABLE, problem))
    if batch.rejections:
        log.warning("rejected rows", kind=batch.kind, reasons=dict(batch.rejected_by_reason()))
    replies, start = {}, 0
    for number, part in parts.items():
        replies[number] = _reply(batch, part, start)
        start += part.size
    return replies


def _reply(batch: Batch, part: RawRows, start: int) -> Reply:
    stop = start + part.size
    if not batch.rejections and not len(batch.refused) and not len(batch.overruled):
        return HTTPStatus.OK, {"accepted": part.size, "rejected": 0}
    rejected = batch.rejected_by_reason(start, stop).total()
    refused, overruled = (
        int(rows.searchsorted(stop) - rows.searchsorted(start))
        for rows in (batch.refused, batch.overruled)
    )
    accepted = part.size - rejected - refused - overruled
    body: dict[str, Any] = {"accepted": accepted, "rejected": rejected}
    if overruled:
        body["overruled"] = overruled
    if rejected:
        body["errors"] = [
            {"line": part.line_of(row - start), "reason": reason}
            for row, reason in islice(batch.errors(start, stop), ERRORS_LISTED)
        ]
    if refused:
        body["error"] = (
            f"{refused} rows need a new id tracked, and limits.tracked_ids is reached; send the "
            "batch again later, raise the limit, or shorten labels.horizon"
        )
        return HTTPStatus.TOO_MANY_REQUESTS, body
    return HTTPStatus.BAD_REQUEST if rejected else HTTPStatus.OK, body


def _unreadable(error: InputError) -> Reply:
    if isinstance(error, TooLargeError):
        return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, {"error": str(error)}
    errors = [{"line": 1, "reason": str(error)}]
    return HTTPStatus.BAD_REQUEST, {"accepted": 0, "rejected": 1, "errors": errors}


def too_large(limit: int) -> str:
    return f"the body is over limits.body_bytes ({limit:,}); send smaller batches, as `send` does"


def _inflate(body: bytes, limit: int) -> bytes:
    """Go by the bytes, since senders mark gzip unreliably."""
    if not body.startswith(GZIP_MARK):
        return body
    plain = gunzip(body, limit + 1)
    if len(plain) > limit:
        raise TooLargeError(f"after gunzip, {too_large(limit)}")
    return plain
