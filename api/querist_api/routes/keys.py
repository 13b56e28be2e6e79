"""API keys and sign-in links."""

from fastapi import Request

from querist.schemas.keys import Grant, IssuedKey, Key, KeyList, SignIn, SignInLink
from querist.store import api_keys
from querist_api.auth import Admin, Anyone, make_router

router = make_router("/v1", "keys")


def _issued(key: str, grant: Grant) -> IssuedKey:
    return IssuedKey(**dict(grant), id=api_keys.key_id(key), key=key)


@router.get("/me")
async def get_own_key(caller: Anyone) -> Grant:
    return caller.grant


@router.post("/keys", status_code=201)
async def create_key(body: Grant, caller: Admin) -> IssuedKey:
    caller.check_unlimited()
    return _issued(await api_keys.issue(caller.store, body), body)


@router.get("/keys")
async def list_keys(caller: Admin) -> KeyList:
    caller.check_unlimited()
    return KeyList(
        keys=[Key(**dict(grant), id=id) for id, grant in (await api_keys.every_key(caller.store)).items()]
    )


@router.delete("/keys/{id}", status_code=204)
async def revoke_key(id: str, caller: Admin) -> None:
    caller.check_unlimited()
    await api_keys.revoke(caller.store, id)


@router.post("/sign-in-links", status_code=201)
async def create_sign_in_link(body: Grant, caller: Admin) -> SignInLink:
    """A link to the page that works once, within a day. The token is in its fragment, which no log sees."""
    caller.check_unlimited()
    return SignInLink(url=f"{caller.request.base_url}#token={await api_keys.invite(caller.store, body)}")


@router.post("/sign-in")
async def sign_in(body: SignIn, request: Request) -> IssuedKey:
    """Trades a link's token for a key."""
    return _issued(*await api_keys.sign_in(request.app.state.services.store, body.token))
