"""What whoever can open the database may do, with no credential."""

from evalshelf.contracts.accounts import Named, NewKey, NewPassword
from evalshelf.contracts.base import Creator
from evalshelf.contracts.errors import Conflict, NotFound
from evalshelf.contracts.roles import DEFAULT
from evalshelf.rules.common import access
from evalshelf.rules.common.access import Caller
from evalshelf.services.accounts import keys, passwords
from evalshelf.services.common.callers import dataset_id_in
from evalshelf.store import accounts, oauth, sessions
from evalshelf.store.database import Database, Tx, lock_installation
from evalshelf.store.tables import TenantRow


async def first_start(db: Database) -> str | None:
    """Creates the default tenant and returns its first key; None at every later start."""
    async with db.write() as tx:
        await lock_installation(tx)
        if await accounts.tenant_named(tx, DEFAULT):
            return None
        tenant = await _add_tenant(tx, DEFAULT)
        return await keys.issue(tx, db.now(), tenant.id, NewKey(name="First key"))


async def create_tenant(db: Database, new: Named) -> None:
    async with db.write() as tx:
        if await accounts.tenant_named(tx, new.name):
            raise Conflict(f"A tenant named {new.name!r} already exists.")
        await _add_tenant(tx, new.name)


async def as_admin(db: Database, tenant: str, dataset: str = DEFAULT, name: str = "operator") -> Caller:
    """Lets the operator use the services that admins use."""
    async with db.write() as tx:
        await lock_installation(tx)
        row = await tenant_named(tx, tenant)
        dataset_id = dataset_id_in(await accounts.dataset_ids(tx, row.id), dataset)
    return Caller(
        row.id,
        tenant,
        dataset_id,
        dataset,
        access.of_role("admin", instance_admin=True),
        Creator(username=name),
    )


async def reset_password(db: Database, new: NewPassword) -> None:
    password_hash = await passwords.hash_of(new.password)
    async with db.write() as tx:
        user = await accounts.user_with_email(tx, new.email)
        if user is None:
            raise NotFound(f"There is no user {new.email!r}.")
        await accounts.set_password(tx, user.id, password_hash)
        await sessions.end_all(tx, user.id)
        await oauth.end_grants_of(tx, user.id)
        await sessions.forget_attempts(tx, new.email)


async def make_instance_admin(db: Database, email: str) -> None:
    async with db.write() as tx:
        await accounts.make_instance_admin(tx, email)


async def tenant_named(tx: Tx, name: str) -> TenantRow:
    """The default tenant can be used before the first start."""
    if tenant := await accounts.tenant_named(tx, name):
        return tenant
    if name != DEFAULT:
        raise NotFound(f"There is no tenant named {name!r}.")
    return await _add_tenant(tx, name)


async def _add_tenant(tx: Tx, name: str) -> TenantRow:
    tenant = await accounts.add_tenant(tx, name)
    await accounts.add_dataset(tx, tenant.id, DEFAULT)
    return tenant
