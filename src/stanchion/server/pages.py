"""The console's files. It does its own routing, so every other path gets its one page."""

from mimetypes import guess_type
from pathlib import Path
from typing import Annotated

from litestar import Response, get
from litestar.params import PathParameter

from stanchion.errors import NotFound
from stanchion.server.access import PUBLIC

FOLDER = Path(__file__).with_name("console")
#: The names of the files in it change with their content.
_ASSETS = "assets/"


@get(["/", "/{path:path}"], opt=PUBLIC, include_in_schema=False)
async def console(path: Annotated[str, PathParameter()] = "") -> Response[bytes]:
    # Looked up among the files that there are, so that no request is ever made into a path.
    files = {file.relative_to(FOLDER).as_posix(): file for file in FOLDER.rglob("*") if file.is_file()}
    name = path.lstrip("/")
    file = files.get(name if name in files or name.startswith((_ASSETS, "api/")) else "index.html")
    if file is None:
        raise NotFound(f"there is nothing at /{name}")
    caching = "max-age=31536000, immutable" if name.startswith(_ASSETS) else "no-cache"
    kind = guess_type(file.name)[0] or "application/octet-stream"
    return Response(file.read_bytes(), media_type=kind, headers={"Cache-Control": caching})
