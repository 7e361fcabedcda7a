import gzip
import re

from tests.support.api import ok


def test_the_openapi_document_is_whole(tenant):
    response = tenant.client().get("/openapi.json")
    document = ok(response)
    assert (
        set(re.findall(r'#/components/schemas/([^"]+)', response.text))
        <= document["components"]["schemas"].keys()
    )
    assert document["paths"]["/api/v1/eval-sets"]["post"]["operationId"] == "create_eval_set"


def test_pages_load_only_their_own_assets_and_little_script(api):
    for path in ("/docs", "/evals/sets"):
        page = api.get(path)
        assert page.headers["Content-Security-Policy"] == "default-src 'self'"
        assert not re.search(r'(src|href)="(https?:)?//', page.text)
        scripts = [api.get(source).content for source in re.findall(r'<script[^>]* src="([^"]+)"', page.text)]
        assert 0 < sum(len(gzip.compress(script)) for script in scripts) < 60_000
