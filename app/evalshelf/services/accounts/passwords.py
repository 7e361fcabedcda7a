"""Argon2, off the event loop."""

import asyncio

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from evalshelf.contracts.errors import Forbidden
from evalshelf.contracts.sign_in import WaysIn

_HASHER = PasswordHasher()


def check_allowed(ways: WaysIn) -> None:
    if not ways.passwords:
        raise Forbidden("Passwords are switched off here. Use single sign-on.")


async def hash_of(password: str) -> str:
    return await asyncio.to_thread(_HASHER.hash, password)


async def matches(password: str, password_hash: str | None) -> bool:
    """Takes as long without a hash, so that timing does not tell who has an account."""
    if not password_hash:
        await hash_of(password)
        return False
    try:
        return await asyncio.to_thread(_HASHER.verify, password_hash, password)
    except VerificationError:
        return False
