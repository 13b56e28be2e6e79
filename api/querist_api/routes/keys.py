"""API keys and sign-in links."""

from urllib.parse import urlsplit

from fastapi import Request

from querist.runtime.addresses import is_local, link_command
from querist.schemas.keys import (
    Access,
    InvitationList,
    IssuedInvitation,
    IssuedKey,
    KeyList,
    NewInvitation,
    NewKey,
    Permissions,
    SignIn,
    SignInHelp,
)
from querist.store import api_keys
from querist_api.auth import Admin, Anyone, SessionId, make_router

router = make_router("/v1", "keys")


@router.get("/me")
async def get_own_key(caller: Anyone) -> Permissions:
    return caller.permissions


@router.post("/keys", status_code=201)
async def create_key(body: NewKey, caller: Admin) -> IssuedKey:
    caller.check_unlimited()
    return await api_keys.issue(caller.store, body)


@router.get("/keys")
async def list_keys(caller: Admin) -> KeyList:
    caller.check_unlimited()
    return KeyList(keys=await api_keys.every_key(caller.store))


@router.delete("/keys/{id}", status_code=204)
async def revoke_key(id: str, caller: Admin) -> None:
    caller.check_unlimited()
    await api_keys.revoke(caller.store, id)


@router.post("/sign-in-links", status_code=201)
async def create_sign_in_link(body: NewInvitation, caller: Admin) -> IssuedInvitation:
    """A link to the page that works once, within a day. The token is in its fragment, which no log sees."""
    caller.check_unlimited()
    address = caller.public_url(body.address)
    token, invitation = await api_keys.invite(caller.store, body)
    return IssuedInvitation(
        **dict(invitation), url=f"{address}/#token={token}", local_only=is_local(urlsplit(address).hostname)
    )


@router.get("/sign-in-links")
async def list_sign_in_links(caller: Admin) -> InvitationList:
    """Those that can still be used."""
    caller.check_unlimited()
    return InvitationList(invitations=await api_keys.every_invitation(caller.store))


@router.delete("/sign-in-links/{id}", status_code=204)
async def withdraw_sign_in_link(id: str, caller: Admin) -> None:
    caller.check_unlimited()
    await api_keys.withdraw(caller.store, id)


@router.get("/sessions/{session}/access")
async def get_access(session: SessionId, caller: Admin) -> Access:
    """The keys and open invitations that reach the session, apart from the root key."""
    await caller.session(session)
    access = Access(
        keys=[key for key in await api_keys.every_key(caller.store) if key.covers(session)],
        invitations=[each for each in await api_keys.every_invitation(caller.store) if each.covers(session)],
    )
    for each in (*access.keys, *access.invitations):  # a limited caller learns of no other session
        each.sessions = each.sessions and list(filter(caller.permissions.covers, each.sessions))
        each.excluded = list(filter(caller.permissions.covers, each.excluded))
    return access


@router.get("/sign-in")
async def get_sign_in_help(request: Request) -> SignInHelp:
    """How someone at the service's own machine gets a link."""
    local = request.client and is_local(request.client.host) and is_local(request.url.hostname)
    return SignInHelp(command=link_command(request.app.state.services.settings) if local else None)


@router.post("/sign-in")
async def sign_in(body: SignIn, request: Request) -> IssuedKey:
    """Trades a link's token for a key."""
    return await api_keys.sign_in(request.app.state.services.store, body.token, body.annotator)


@router.post("/sign-out", status_code=204)
async def sign_out(caller: Anyone) -> None:
    """Revokes the calling key if it came from a link. Other keys may be in use elsewhere, and stay valid."""
    if caller.permissions.from_link:
        await api_keys.sign_out(caller.store, caller.request.headers["authorization"].split()[-1])
