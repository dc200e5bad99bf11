"""The page's addresses, and the thread that serves them."""

import json
import mimetypes
import secrets
import socket
import threading
from pathlib import Path

import uvicorn
from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from declutter_cam.errors import DeclutterError
from declutter_cam.page import gallery, pictures, state
from declutter_cam.page.actions import ACTIONS, Actions
from declutter_cam.page.gaze import Gaze
from declutter_cam.page.guard import Guard
from declutter_cam.profile import adjust, stills, store
from declutter_cam.session import Session

STATIC = Path(__file__).parent / "static"
MAX_REQUEST_BYTES = 2**16
FIELDS = TypeAdapter(dict[str, object])

# Windows takes these from the registry, where they can be wrong.
mimetypes.add_type("text/javascript", ".js")
mimetypes.add_type("text/css", ".css")


def _json(content: object, status: int = 200) -> Response:
    """In ASCII, which can also carry a file name that is not valid Unicode."""
    return Response(json.dumps(content), status, media_type="application/json")


def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return _json({"error": f"{'.'.join(map(str, first['loc']))}: {first['msg']}."}, 400)
    return _json({"error": str(error)}, 400)


class Page:
    """Serves from the moment it is made until `close`, on a free loopback port."""

    def __init__(self, session: Session) -> None:
        self._actions, self._monitor = Actions(session), session.monitor
        self._gaze, self._meter = Gaze(session), state.Meter(session)
        app = Starlette(
            routes=[
                Route("/", lambda _: FileResponse(STATIC / "index.html")),
                Route("/state", self._state),
                Route("/setup", lambda _: _json(state.setup())),
                Route("/frame", self._frame),
                Route("/picture/{kind}", self._picture),
                Route("/do/{action}", self._do, methods=["POST"]),
                Route("/upload", self._upload, methods=["POST"], max_body_size=store.MAX_BACKGROUND_BYTES),
                Mount("/static", StaticFiles(directory=STATIC)),
            ],
            exception_handlers=dict.fromkeys((DeclutterError, ValidationError, ClientDisconnect), _refuse),
            max_body_size=MAX_REQUEST_BYTES,
        )
        listener, token = socket.create_server(("127.0.0.1", 0)), secrets.token_urlsafe(24)
        # asyncio does this only for sockets that it made. Without it, each small reply waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        self.address = f"http://127.0.0.1:{port}/?token={token}"
        self._server = uvicorn.Server(
            uvicorn.Config(
                Guard(app, port, token),
                ws="none",
                lifespan="off",
                log_config=None,
                log_level="error",
                access_log=False,
                proxy_headers=False,
                server_header=False,
            )
        )
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._gaze.close()
        self._actions.cancel()
        self._server.should_exit = True
        self._thread.join(2)  # Time for a save to end, but not for a tab that has stopped reading.

    def _state(self, request: Request) -> Response:
        heat_shown = "heat" in request.query_params
        return _json(state.describe(self._actions, self._gaze, self._meter, heat_shown=heat_shown))

    async def _frame(self, request: Request) -> Response:
        """The newest filtered frame, then the camera's own if `before` is asked for. The tab pulls each one,
        so a slow tab gets fewer and nothing queues.
        """
        self._monitor.want()
        if not (latest := self._monitor.latest):
            return Response(status_code=204)
        frames = latest[::-1] if "before" in request.query_params else latest[1:]
        return Response(pictures.preview(frames), media_type="application/octet-stream")

    def _picture(self, request: Request) -> Response:
        query, library = request.query_params, self._actions.library
        try:
            match request.path_params["kind"]:
                case "heat":
                    return Response(self._gaze.heat(query["side"]), media_type="image/png")
                case "room":
                    content = library.thumbnail(query["name"])
                case "background":
                    path = gallery.path(query["name"])
                    content = gallery.first_picture(path, store.stamp(path))
                case "backdrop":
                    clip = self._actions.session.filter.choices.clip(library.current()[1])
                    if clip is None:
                        raise HTTPException(404)
                    content = pictures.thumbnail(clip.first.to_rgb())
                case "seat":
                    content = pictures.thumbnail(library.current()[1].speaker[..., None].repeat(3, 2))
                case "object":
                    profile, number = library.load(library.path(query["room"])), int(query["region"])
                    operator = query.get("operator")
                    content = pictures.thumbnail(
                        stills.close_up(profile, adjust.region(profile, number), operator)
                    )
                case _:
                    raise HTTPException(404)
        except (KeyError, ValueError) as error:
            raise HTTPException(404) from error
        return Response(content, media_type="image/jpeg")

    async def _do(self, request: Request) -> Response:
        if (name := request.path_params["action"]) not in ACTIONS:
            raise HTTPException(404)
        await run_in_threadpool(self._actions.perform, name, FIELDS.validate_json(await request.body()))
        return await run_in_threadpool(self._state, request)

    async def _upload(self, request: Request) -> Response:
        name = request.query_params.get("name", "background")
        await run_in_threadpool(self._actions.add_background, name, await request.body())
        return await run_in_threadpool(self._state, request)
