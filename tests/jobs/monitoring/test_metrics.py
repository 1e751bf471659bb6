import re
import shutil
import subprocess
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from jobs.monitoring import periodic_tasks
from tests.support import factories

ROOT = Path(__file__).parents[3]
RULES = ROOT / "deploy/prometheus-alerts.yml"


@pytest.fixture
def scrape_metrics(client, settings):
    settings.BOTPLATFORM_METRICS_TOKEN = "the token"
    return lambda: client.get("/metrics", headers={"Authorization": "Bearer the token"}).text


@pytest.mark.parametrize(
    ("token", "authorization"), [("", ""), ("", "Bearer "), ("right", "Bearer wrong"), ("right", "Bearer é")]
)
def test_metrics_need_the_token(client, settings, token, authorization):
    settings.BOTPLATFORM_METRICS_TOKEN = token
    assert client.get("/metrics", headers={"Authorization": authorization}).status_code == 401


def test_metrics_match_the_sample_history(apply_manifest, scrape_metrics, django_assert_num_queries):
    factories.create_sample_history(apply_manifest)
    scrape_metrics()
    with django_assert_num_queries(27):
        text = scrape_metrics()
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {(sample.name.removeprefix("botplatform_"), *sample.labels.values()): sample.value for sample in samples}
    assert values["jobs", "priced", "queued"] == 2
    assert values["failed_attempts_total", "priced", "error"] == 3
    assert values["cost_total", "priced"] == 3.5
    assert values["completion_seconds_bucket", "priced", "1024.0"] == 3
    assert values["alerts", "dispatcher_dead"] == 1
    assert "acme" not in text
    documented = RULES.read_text() + (ROOT / "docs/monitoring.md").read_text()
    assert [name for name in re.findall(r"botplatform_\w+", documented) if f"# TYPE {name} " not in text] == []


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool comes with Prometheus.")
def test_promtool_accepts_the_metrics_and_the_rules(apply_manifest, scrape_metrics):
    factories.create_sample_history(apply_manifest)
    subprocess.run(["promtool", "check", "metrics"], input=scrape_metrics(), text=True, check=True)
    subprocess.run(["promtool", "check", "rules", RULES], check=True)
    subprocess.run(["promtool", "test", "rules", Path(__file__).with_name("prometheus-cases.yml")], check=True)


def test_probes_need_no_login_and_no_public_address(transactional_db, client, settings):
    settings.SECURE_SSL_REDIRECT = True

    def get_status_codes():
        paths = ("/healthz", "/readyz", "/healthz/dispatcher")
        return [client.get(path, headers={"Host": "console.invalid"}).status_code for path in paths]

    assert get_status_codes() == [200, 200, 503]
    periodic_tasks.record_heartbeat()
    assert get_status_codes() == [200, 200, 200]
