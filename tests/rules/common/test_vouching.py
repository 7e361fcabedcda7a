import pytest

from evalshelf.rules.common.vouching import vouched

GOOGLE, OTHER = "https://accounts.google.com", "https://id.example"


@pytest.mark.parametrize(
    ("issuer", "claims", "domains"),
    [
        (OTHER, {}, None),
        (OTHER, {"email_verified": True}, {"corp.example"}),
        (OTHER, {"email_verified": "true"}, {"corp.example"}),
        (OTHER, {"email_verified": "false"}, None),
        (OTHER, {"email_verified": ["corp.example"]}, None),
        (OTHER, {"xms_edov": True}, {"corp.example"}),
        (OTHER, {"xms_edov": "1"}, {"corp.example"}),
        (OTHER, {"xms_edov": False, "email_verified": True}, None),
        (OTHER, {"email_verified": True, "email": None, "preferred_username": "a@corp.example"}, None),
        (OTHER, {"email_verified": True, "email": "\u212aim@corp.example"}, None),
        (OTHER, {"email_verified": True, "email": "a@corp.example "}, None),
        (OTHER, {"email_verified": True, "email": "a@evil.example@corp.example"}, None),
        (GOOGLE, {"email_verified": True}, None),
        (GOOGLE, {"email_verified": False, "hd": "corp.example"}, None),
        (GOOGLE, {"email_verified": True, "hd": "Corp.example"}, {"corp.example"}),
        (GOOGLE, {"email_verified": True, "hd": "else.example"}, {"corp.example", "else.example"}),
        (GOOGLE, {"email_verified": True, "email": "a@gmail.com"}, {"gmail.com"}),
    ],
)
def test_what_claims_prove(issuer, claims, domains):
    found = vouched(issuer, {"email": "A@Corp.example"} | claims)
    assert (found and found.domains) == domains
