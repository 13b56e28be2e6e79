"""API keys and sign-in links."""

from fastapi import Request
from pydantic import BaseModel, Field

from querist.spec import Strict
from querist.store import grants
from querist.store.grants import Grant
from querist_api.access import Admin, Anyone, make_router

router = make_router("/v1", "keys")


class Listed(Grant):
    id: str


class Issued(Listed):
    key: str = Field(description="Shown only this once")


class KeyList(BaseModel):
    keys: list[Listed]


class Link(BaseModel):
    url: str


class SignIn(Strict):
    token: str


def _issued(key: str, grant: Grant) -> Issued:
    return Issued(**dict(grant), id=grants.key_id(key), key=key)


@router.get("/me")
async def get_own_key(caller: Anyone) -> Grant:
    return caller.grant


@router.post("/keys", status_code=201)
async def create_key(body: Grant, caller: Admin) -> Issued:
    caller.check_unlimited()
    return _issued(await grants.issue(caller.store, body), body)


@router.get("/keys")
async def list_keys(caller: Admin) -> KeyList:
    caller.check_unlimited()
    return KeyList(
        keys=[Listed(**dict(grant), id=id) for id, grant in (await grants.every_key(caller.store)).items()]
    )


@router.delete("/keys/{id}", status_code=204)
async def revoke_key(id: str, caller: Admin) -> None:
    caller.check_unlimited()
    await grants.revoke(caller.store, id)


@router.post("/sign-in-links", status_code=201)
async def create_sign_in_link(body: Grant, caller: Admin) -> Link:
    """A link to the page that works once, within a day. The token is in its fragment, which no log sees."""
    caller.check_unlimited()
    return Link(url=f"{caller.request.base_url}#token={await grants.invite(caller.store, body)}")


@router.post("/sign-in")
async def sign_in(body: SignIn, request: Request) -> Issued:
    """Trades a link's token for a key."""
    return _issued(*await grants.sign_in(request.app.state.services.store, body.token))
