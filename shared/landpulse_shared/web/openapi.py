"""OpenAPI from msgspec types, and a /docs page that needs no internet."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import msgspec
from fastapi import FastAPI, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.staticfiles import StaticFiles

__all__ = ["add_manual", "gives", "takes"]

# Where a body or reply keeps the schemas it refers to, until the whole document is assembled.
_SCHEMAS = "x-schemas"


def gives(
    shape: Any,
    example: Any = None,
    media: str = "application/json",
    status: int | str = 200,
    description: str = "The answer.",
) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`. The shape of a file is `bytes`."""
    return {status: {"description": description, **_content(shape, example, [media])}}


def takes(
    shape: Any, example: Any = None, media: Sequence[str] = ("application/json",)
) -> dict[str, Any]:
    """The `openapi_extra` of a route that reads its own body."""
    return {"requestBody": {"required": True, **_content(shape, example, media)}}


def add_manual(app: FastAPI) -> None:
    generate = app.openapi

    def assembled() -> dict[str, Any]:
        document = generate()
        components = document.setdefault("components", {})
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{}, {"token": []}]
        for operation in (o for path in document["paths"].values() for o in path.values()):
            for part in (operation.get("requestBody", {}), *operation["responses"].values()):
                if written := part.pop(_SCHEMAS, None):
                    part["content"], schemas = msgspec.json.decode(written)
                    components.setdefault("schemas", {}).update(schemas)
        return document

    app.openapi = assembled  # type: ignore[method-assign]
    app.mount("/docs/", StaticFiles(directory=str(files("fastapi_offline") / "static")), "swagger")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="Landpulse API",
            swagger_js_url="docs/swagger-ui-bundle.js",
            swagger_css_url="docs/swagger-ui.css",
            swagger_favicon_url="docs/favicon.png",
            # Highlighting a long reply would freeze the tab.
            swagger_ui_parameters={"validatorUrl": None, "syntaxHighlight": False},
        )


def _content(shape: Any, example: Any, media: Sequence[str]) -> dict[str, Any]:
    (schema,), schemas = msgspec.json.schema_components(
        [shape], ref_template="#/components/schemas/{name}"
    )
    entry = {"schema": {"type": "string", "format": "binary"} if shape is bytes else schema}
    if example is not None:
        entry["example"] = example
    # As text, because FastAPI drops every null from what it is given, in examples too.
    written = msgspec.json.encode([dict.fromkeys(media, entry), schemas]).decode()
    return {"content": {}, _SCHEMAS: written}
