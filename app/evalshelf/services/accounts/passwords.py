"""Argon2, off the event loop."""

import asyncio

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

_HASHER = PasswordHasher()


async def hash_of(password: str) -> str:
    return await asyncio.to_thread(_HASHER.hash, password)


async def matches(password: str, password_hash: str | None) -> bool:
    """Takes as long without a hash, so that timing does not tell who has an account."""
    if password_hash is None:
        await hash_of(password)
        return False
    try:
        return await asyncio.to_thread(_HASHER.verify, password_hash, password)
    except VerificationError:
        return False
