"""One-time links, as admins make them on the pages."""

import re


def link_in(response):
    assert response.status_code == 200, response.text
    return re.search(r"http://\S+token=[\w-]+", response.text)[0]


def invite(admin, email, role="viewer"):
    return link_in(admin.post("/settings/invitations", data={"email": email, "role": role}))


def tries(tenant, email, password):
    """Whether this password signs in."""
    return tenant.client().post("/login", data={"email": email, "password": password}).status_code == 303
