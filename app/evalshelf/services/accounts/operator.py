"""What whoever can open the database may do, with no credential."""

from evalshelf.contracts.accounts import Named, NewKey, NewPassword, Person
from evalshelf.contracts.base import Creator
from evalshelf.contracts.errors import Conflict, NotFound
from evalshelf.contracts.roles import DEFAULT
from evalshelf.rules.common import access
from evalshelf.rules.common.access import Caller
from evalshelf.services.accounts import credentials, keys, one_time, passwords
from evalshelf.services.common.callers import dataset_id_in
from evalshelf.store import account_links, accounts, identities, oauth
from evalshelf.store.account_links import LinkValues
from evalshelf.store.database import Database, Tx, lock_installation
from evalshelf.store.tables import TenantRow, UserRow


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
        await credentials.replace_password(tx, await user_named(tx, new.email), password_hash)


async def sign_in_link(db: Database, person: Person) -> str:
    """Its path. It works when passwords are off and the provider is down."""
    async with db.write() as tx:
        await user_named(tx, person.email)
        return await one_time.make(tx, db.now(), LinkValues("sign_in", person.email))


async def unlink(db: Database, person: Person) -> None:
    """Also of someone who has left, whose address may have gone to another."""
    async with db.write() as tx:
        await lock_installation(tx)
        user = await accounts.user_with_email(tx, person.email)
        if user is None or not await identities.unlink(tx, user.id):
            raise NotFound(f"No account {person.email!r} is linked to a provider.")
        await credentials.replace_password(tx, user, credentials.NO_PASSWORD)


async def make_instance_admin(db: Database, email: str) -> None:
    async with db.write() as tx:
        user = await user_named(tx, email)
        await accounts.change_user(tx, user.id, is_instance_admin=True, has_walked_in=False)


async def end_instance_admin(db: Database, email: str) -> None:
    """They keep the roles of their own tenants. Their links and apps may reach others, and so end."""
    async with db.write() as tx:
        if (user := await user_named(tx, email)).is_instance_admin:
            await accounts.change_user(tx, user.id, is_instance_admin=False)
            await account_links.end(tx, maker_id=user.id)
            await oauth.end_grants_of(tx, user_id=user.id)


async def change_email(db: Database, email: str, new: Person) -> None:
    async with db.write() as tx:
        user = await user_named(tx, email)
        if await accounts.user_with_email(tx, new.email):
            raise Conflict(f"{new.email} has an account, or had one.")
        await credentials.end_links(tx, user)
        # Accepting one would replace the role that they have there.
        for tenant_id in await accounts.roles_of(tx, user.id):
            await account_links.end(tx, email=new.email, tenant_id=tenant_id)
        await accounts.change_user(tx, user.id, email=new.email)


async def user_named(tx: Tx, email: str) -> UserRow:
    """Locked against their removal."""
    await lock_installation(tx)
    if (user := await accounts.user_with_email(tx, email)) is None:
        raise NotFound(f"There is no user {email!r}.")
    if await credentials.has_left(tx, user):
        raise NotFound(f"{email} is in no tenant. Add or invite them first.")
    return user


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
