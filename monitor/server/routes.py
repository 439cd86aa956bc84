"""What each path does."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import cached_property, partial
from http import HTTPStatus

from aiohttp import web
from msgspec.structs import asdict

from monitor.config.schema import SERVED, Kind, ModelSettings
from monitor.domain.model_key import ModelKey
from monitor.errors import InputError, StorageError
from monitor.inputs.decode.text import as_text
from monitor.inputs.platforms.cloudevents import event_kind
from monitor.logs import log
from monitor.outputs.page.document import live_page
from monitor.outputs.prometheus.exposition import Exposition
from monitor.outputs.prometheus.series import Sample
from monitor.report.baseline import baselines_by_model
from monitor.report.build import reports_by_model
from monitor.report.overview import Status
from monitor.server.bodies import Bodies
from monitor.server.guards import check_caller
from monitor.server.page_data import PageData
from monitor.server.posts import Post
from monitor.server.replies import Refusal, compressed, json_reply
from monitor.server.writer import Writer

Route = Callable[[web.BaseRequest], Awaitable[web.Response]]

_PROBES = ("/-/healthy", "/-/ready")
_NOT_HELD = (
    "that id is not held: it never came, was rejected, erased or left out by `sample`, or is "
    "older than every window"
)


class Routes:
    def __init__(
        self,
        token: bytes | None,
        health: Callable[[], Iterable[Sample]],
        sources: Callable[[], Status],
        undelivered: Callable[[], int],
    ) -> None:
        self.token, self._health, self._undelivered = token, health, undelivered
        self._sources = sources
        # None while the data directory is being recovered, and again once the monitor stops.
        self.writer: Writer | None = None
        self._bodies = Bodies()
        self._public: dict[str, dict[str, Route]] = {
            "/metrics": {"GET": self._metrics},
            "/-/healthy": {"GET": self._healthy},
            "/-/ready": {"GET": self._ready},
        }
        self._all: dict[str, dict[str, Route]] = {
            "/": {"GET": self._page},
            **self._public,
            "/v1/predictions": {"POST": partial(self._events, "prediction")},
            "/v1/labels": {"POST": partial(self._events, "label")},
            "/v1/cloudevents": {"POST": self._cloud_event},
            "/v1/fields": {"GET": self._fields},
            "/v1/report": {"GET": self._report},
            "/v1/page": {"GET": self._page_data},
            "/v1/page/segments": {"GET": self._page_segments},
            "/v1/misses": {"GET": self._misses},
            "/v1/events": {"GET": self._find, "DELETE": self._erase},
            "/v1/models": {"GET": self._models, "DELETE": self._forget},
            "/v1/baseline": {"GET": self._baseline},
            "/v1/baseline/reset": {"POST": self._reset_baseline},
        }

    def handle(self, request: web.BaseRequest) -> Awaitable[web.Response]:
        return self._dispatch(request, self._all, self.token)

    def handle_metrics_only(self, request: web.BaseRequest) -> Awaitable[web.Response]:
        return self._dispatch(request, self._public, None)

    async def _dispatch(
        self, request: web.BaseRequest, routes: dict[str, dict[str, Route]], token: bytes | None
    ) -> web.Response:
        try:
            if request.path not in _PROBES:
                check_caller(request, token)
            if not (methods := routes.get(request.path)):
                raise Refusal(HTTPStatus.NOT_FOUND, f"no such path; try {', '.join(routes)}")
            if not (route := methods.get("GET" if request.method == "HEAD" else request.method)):
                allowed = ", ".join(methods)
                raise Refusal(HTTPStatus.METHOD_NOT_ALLOWED, f"use {allowed}", Allow=allowed)
            return await route(request)
        except Refusal as refusal:
            return refusal.response
        except StorageError as error:
            return json_reply(HTTPStatus.SERVICE_UNAVAILABLE, {"error": str(error)})
        except Exception:
            log.exception("a request failed", path=request.path)
            problem = {"error": "the monitor failed on this request; its log has the cause"}
            return json_reply(HTTPStatus.INTERNAL_SERVER_ERROR, problem)

    def _running(self) -> Writer:
        if not self.writer:
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "starting or stopping; try again shortly")
        return self.writer

    async def _page(self, _: web.BaseRequest) -> web.Response:
        html, headers = live_page()
        return web.Response(text=html, content_type="text/html", headers=headers)

    @cached_property
    def _pages(self) -> PageData:
        return PageData(self._running())

    async def _page_data(self, request: web.BaseRequest) -> web.Response:
        self._running()
        view = await self._pages.view(request.query, next(iter(_curve_at(request)), None))
        findings = self._sources().findings + view["findings"]
        body = view | {"undelivered": self._undelivered(), "findings": findings}
        return compressed(json_reply(HTTPStatus.OK, body), request)

    async def _page_segments(self, request: web.BaseRequest) -> web.Response:
        name, query = await self._model_named(request), request.query
        if name is None or "window" not in query or not (thresholds := _curve_at(request)):
            raise Refusal(HTTPStatus.BAD_REQUEST, "give a model, a window and curve_at")
        key = ModelKey(name, query.get("class", ""))
        steps = await self._pages.steps(key, query["window"], thresholds[0])
        return compressed(json_reply(HTTPStatus.OK, steps), request)

    async def _healthy(self, _: web.BaseRequest) -> web.Response:
        return web.Response(text="healthy\n")

    async def _ready(self, _: web.BaseRequest) -> web.Response:
        self._running().shards.main.store.check_in_place()
        return web.Response(text="ready\n")

    def _events(self, kind: Kind, request: web.BaseRequest) -> Awaitable[web.Response]:
        default_names = bool(request.query_string) and request.query.get("fields") == "default"
        return self._take(request, lambda body: Post(kind, body, default_names))

    async def _cloud_event(self, request: web.BaseRequest) -> web.Response:
        try:
            kind = event_kind(request.headers)
        except InputError as error:
            raise Refusal(HTTPStatus.BAD_REQUEST, str(error)) from None
        if not kind:
            return json_reply(HTTPStatus.OK, {"accepted": 0, "rejected": 0})
        return await self._take(request, partial(Post, kind, headers=request.headers))

    async def _take(
        self, request: web.BaseRequest, as_post: Callable[[bytes], Post]
    ) -> web.Response:
        config = self._running().shards.config
        if config.kafka:
            problem = (
                "this monitor joins ids within Kafka partitions; produce to its topics instead"
            )
            raise Refusal(HTTPStatus.CONFLICT, problem)
        reply = await self._bodies.hand_over(
            request, config.limits.body_bytes, lambda body: self._running().post(as_post(body))
        )
        return json_reply(*reply)

    async def _fields(self, _: web.BaseRequest) -> web.Response:
        """What `send` must know to read a file as this monitor would."""
        config = self._running().shards.config
        own = {
            name: {"segments": each.segments, "classes": each.classes} | _decisions(each)
            for name, each in config.models.items()
        }
        shared = {key: getattr(config, key) for key in ("segments", "classes", "timezone")}
        given = config.fields.given
        shared |= {
            "fields": {role: str(name) for role, name in asdict(config.fields).items()} | given,
            "given_fields": list(given),
            "label_fields": config.label_fields.given,
        }
        labels = {"positive": config.labels.positive, "negative": config.labels.negative}
        return json_reply(
            HTTPStatus.OK, shared | _decisions(config) | {"labels": labels, "models": own}
        )

    async def _metrics(self, request: web.BaseRequest) -> web.Response:
        writer, exposition = self._running(), Exposition()
        shards, accept = writer.shards, request.headers.get("Accept", "")
        names = await writer.run(shards.model_names)
        snapshots = (shards.snapshot(only=name) for name in names)
        await writer.read_in_turns(map(exposition.add_models, snapshots))
        own = await writer.run(shards.snapshot, only="")
        body, content_type = await asyncio.to_thread(exposition.body, own, self._health(), accept)
        headers = {"Content-Type": content_type, "X-Content-Type-Options": "nosniff"}
        return await asyncio.to_thread(
            compressed, web.Response(body=body, headers=headers), request
        )

    async def _report(self, request: web.BaseRequest) -> web.Response:
        writer, window = self._running(), request.query.get("window")
        config, only = writer.shards.config, await self._model_named(request)
        settings = [config.model(only)] if only else config.all_settings
        windows = list(dict.fromkeys(str(each) for own in settings for each in own.windows))
        if window is not None and window not in windows:
            whose = " for that model" if only else ""
            problem = f"that window is not configured{whose}; choose from {', '.join(windows)}"
            raise Refusal(HTTPStatus.BAD_REQUEST, problem)
        parts = reports_by_model(writer.shards, window, only, _curve_at(request))
        report, *more = await writer.read_in_turns(parts)
        report.models = {name: model for each in more for name, model in each.models.items()}
        report.sample, report.findings = config.sample, self._sources().findings + report.findings
        return json_reply(HTTPStatus.OK, report)

    async def _misses(self, request: web.BaseRequest) -> web.Response:
        writer = self._running()
        whose = await self._model_named(request), request.query.get("class")
        misses = await writer.run(writer.shards.latest_misses, *whose)
        return compressed(json_reply(HTTPStatus.OK, {"misses": misses}), request)

    async def _find(self, request: web.BaseRequest) -> web.Response:
        writer, id = self._running(), as_text(request.query.get("id", ""))
        if not id:
            raise Refusal(HTTPStatus.BAD_REQUEST, "name an id, as in /v1/events?id=a1")
        if not (events := await writer.read(writer.shards.find, id)):
            raise Refusal(HTTPStatus.NOT_FOUND, _NOT_HELD)
        return json_reply(HTTPStatus.OK, {"id": id, "events": events})

    async def _erase(self, request: web.BaseRequest) -> web.Response:
        writer = self._running()
        ids = [as_text(each) or "" for each in request.query.getall("id", [""])]
        if not all(ids):
            raise Refusal(HTTPStatus.BAD_REQUEST, "name an id, as in /v1/events?id=a1")
        if set(request.query) != {"id"}:
            raise Refusal(HTTPStatus.BAD_REQUEST, "give only `id`: it is erased from every model")
        rows = await writer.run(writer.shards.erase, ids)
        log.info("erased", rows=sum(rows.values()))
        if not any(rows.values()):
            raise Refusal(HTTPStatus.NOT_FOUND, _NOT_HELD)
        return json_reply(HTTPStatus.OK, {"erased": rows})

    async def _models(self, _: web.BaseRequest) -> web.Response:
        writer = self._running()
        return json_reply(HTTPStatus.OK, {"models": await writer.run(writer.shards.model_names)})

    async def _forget(self, request: web.BaseRequest) -> web.Response:
        writer = self._running()
        if not (names := await self._models_named(request)):
            raise Refusal(HTTPStatus.BAD_REQUEST, "name a model, as in /v1/models?model=v1")
        await writer.run(writer.shards.forget, names)
        log.info("forgot", models=names)
        return json_reply(HTTPStatus.OK, {"forgotten": names})

    async def _model_named(self, request: web.BaseRequest) -> str | None:
        return next(iter(await self._models_named(request)), None)

    async def _models_named(self, request: web.BaseRequest) -> list[str]:
        writer, names = self._running(), list(dict.fromkeys(request.query.getall("model", ())))
        known = await writer.run(writer.shards.model_names)
        if not set(names) <= set(known):
            problem = f"no model has that name; the models are: {', '.join(known) or 'none yet'}"
            raise Refusal(HTTPStatus.NOT_FOUND, problem)
        return names

    async def _baseline(self, request: web.BaseRequest) -> web.Response:
        writer, name = self._running(), await self._model_named(request)
        snapshot = await writer.read(writer.shards.snapshot, ())
        baselines = baselines_by_model(m for m in snapshot.models if name in (None, m.key.name))
        return json_reply(HTTPStatus.OK, {"models": baselines})

    async def _reset_baseline(self, request: web.BaseRequest) -> web.Response:
        writer, name = self._running(), await self._model_named(request)
        await writer.run(writer.shards.reset_baseline, name)
        log.info("baseline reset", model=name or "every model")
        return await self._baseline(request)


def _curve_at(request: web.BaseRequest) -> list[float]:
    """The curve's steps move with the scores, and the page's slider must stay put."""
    try:
        return [float(each) for each in request.query.getall("curve_at", ())]
    except ValueError:
        raise Refusal(HTTPStatus.BAD_REQUEST, "curve_at must be a number") from None


def _decisions(settings: ModelSettings) -> dict[str, str]:
    return {"threshold": SERVED} if settings.threshold == SERVED else {}
