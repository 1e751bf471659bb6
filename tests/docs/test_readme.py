import re
from pathlib import Path

from tests.support import engine
from tests.support.fake_service import FakeResponse

ROOT = Path(__file__).parents[2]


def test_the_readme_bot_recovers_from_a_lost_response(apply_manifest, fake_service):
    definition, usage = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    submit_statement, get_expression = usage.splitlines()
    namespace = {}
    exec(definition, namespace)
    apply_manifest()
    fake_service.enqueue_responses("POST /orders", FakeResponse(apply=True, drop=True))

    exec(submit_statement, namespace)
    engine.run_job(namespace["job"])

    assert [eval(get_expression, namespace)] == fake_service.orders


def test_every_relative_link_in_the_manual_resolves():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())]

    assert [f"{page.name}: {link}" for page, link in links if not (page.parent / link).exists()] == []
