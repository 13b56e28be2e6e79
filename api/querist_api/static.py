"""Static files, under a content security policy that allows nothing from elsewhere."""

from fastapi import Request, Response
from fastapi.staticfiles import StaticFiles

POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "connect")),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
)


def security_headers(*directives: str) -> dict[str, str]:
    """With these further directives in the policy."""
    return {"Content-Security-Policy": "; ".join(POLICY + directives), "Referrer-Policy": "no-referrer"}


async def serve(files: StaticFiles, path: str, request: Request, headers: dict[str, str]) -> Response:
    response = await files.get_response(path, request.scope)
    response.headers.update(headers)
    return response
