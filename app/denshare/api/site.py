"""The web page's files. They hold no data, so they need no key."""

from collections.abc import Callable, Mapping
from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, HTTPException, Response

from denshare.api.settings import Settings

Examples = Mapping[str, Callable[[], bytes]]
"""The tables that the page offers to try, by their files' names."""

_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# The page holds a key and can spend the budget, so it runs only its own scripts and talks only to this service.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-cache",  # or an upgrade could mix old modules with new
}


def router_for(settings: Settings, examples: Examples) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    static = files("denshare.web") / "static"
    html = (static / "index.html").read_text("utf-8").replace("{role}", settings.role)
    assets = {file.name: file for file in static.iterdir() if PurePath(file.name).suffix in _MEDIA_TYPES}

    @router.get("/")
    async def page() -> Response:
        return Response(html, headers=_HEADERS, media_type="text/html")

    @router.get("/static/{name}")
    def asset(name: str) -> Response:
        if name in examples:
            return Response(examples[name](), headers=_HEADERS, media_type="text/csv")
        if name not in assets:
            raise HTTPException(404)
        return Response(assets[name].read_bytes(), headers=_HEADERS, media_type=_MEDIA_TYPES[PurePath(name).suffix])

    return router
