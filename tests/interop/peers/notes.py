"""A notes service on FastMCP, behind FastMCP's own OAuth provider."""

import socket

import uvicorn
from fastmcp import FastMCP
from fastmcp.server.auth.providers.in_memory import InMemoryOAuthProvider
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions
from starlette.requests import Request
from starlette.responses import JSONResponse

listener = socket.create_server(("127.0.0.1", 0))
origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
provider = InMemoryOAuthProvider(
    base_url=origin,
    client_registration_options=ClientRegistrationOptions(
        enabled=True, valid_scopes=["notes"], default_scopes=["notes"]
    ),
    revocation_options=RevocationOptions(enabled=True),
    required_scopes=["notes"],
)
service = FastMCP("Field Notes", auth=provider)
notes = ["Trip to Lisbon: tram 28 at nine", "Recipe for bread: flour, water, salt"]


@service.tool(annotations={"readOnlyHint": True})
def search_notes(query: str) -> str:
    """Finds the notes that hold a word."""
    return "\n".join(note for note in notes if query.lower() in note.lower())


@service.tool
def create_note(text: str) -> str:
    """Adds a note."""
    notes.append(text)
    return f"Saved as note {len(notes)}"


@service.custom_route("/test/tokens", methods=["GET", "DELETE"])
async def tokens(request: Request) -> JSONResponse:
    """Lists the live tokens. DELETE revokes them all, as removing the app would."""
    live = [*provider.access_tokens, *provider.refresh_tokens]
    if request.method == "DELETE":
        provider.access_tokens.clear()
        provider.refresh_tokens.clear()
    return JSONResponse(live)


@service.custom_route("/test/expire", methods=["POST"])
async def expire(_: Request) -> JSONResponse:
    """Ends the access tokens, and leaves the refresh tokens."""
    provider.access_tokens.clear()
    return JSONResponse(None)


print(f"Serving {origin}", flush=True)
uvicorn.Server(uvicorn.Config(service.http_app(), log_level="warning")).run([listener])
