"""A tenant of one test's own, so that tests can share a server."""

import secrets

from evalshelf.contracts.accounts import Named, NewKey, NewMember
from evalshelf.contracts.endpoints import NewEndpoint
from evalshelf.services.accounts import datasets, keys, members, operator
from evalshelf.services.jobs import endpoints
from tests.support.api import Api

PASSWORD = "a long password"


class Tenant:
    def __init__(self, server, name=None, is_new=True):
        self.server, self.name, self.clients = server, name or f"t-{secrets.token_hex(4)}", []
        if is_new:
            server.on_shared_database(lambda db: operator.create_tenant(db, Named(name=self.name)))

    def as_admin(self, service, *arguments):
        async def action(db):
            return await service(db, await operator.as_admin(db, self.name), *arguments)

        return self.server.on_shared_database(action)

    def key(self, *scopes, datasets=()):
        return self.as_admin(keys.create, NewKey(name="harness", scopes=scopes, datasets=datasets))

    def dataset(self, name):
        self.as_admin(datasets.create, Named(name=name))
        return name

    def user(self, role):
        email = f"{role}-{secrets.token_hex(3)}@example.com"
        new = NewMember(email=email, role=role.removeprefix("instance_"), password=PASSWORD)
        self.as_admin(members.add, new)
        if role == "instance_admin":
            self.server.on_shared_database(lambda db: operator.make_instance_admin(db, email))
        return email

    def endpoint(self, name, kind, url, key_env=None):
        self.as_admin(endpoints.add, NewEndpoint(name=name, kind=kind, url=url, key_env=key_env))

    def client(self, key=None):
        self.clients.append(Api(self.server.url, key))
        return self.clients[-1]

    def api(self, *scopes, **limits):
        return self.client(self.key(*scopes, **limits))

    def env(self, *scopes):
        """What the CLI and the client read."""
        return {"EVALSHELF_URL": self.server.url, "EVALSHELF_API_KEY": self.key(*scopes)}

    def session(self, role):
        """Of a new person."""
        return self.sign_in(self.user(role))

    def sign_in(self, email, password=PASSWORD):
        client = self.client()
        client.email = email
        client.post("/login", data={"email": email, "password": password})
        return self.entered(client)

    def entered(self, client):
        """Sends the CSRF token, as the pages' script does."""
        client.headers["X-CSRF-Token"] = client.cookies["evalshelf_csrf"]
        client.headers["X-Tenant-ID"] = self.name
        return client

    def member_path(self, email):
        return f"/settings/members/{self.as_admin(members.id_of, email)}"

    def roles(self):
        return {member.email: member.role for member in self.as_admin(members.listed)}

    def close(self):
        for client in self.clients:
            client.close()
