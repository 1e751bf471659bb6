import re
import signal

import httpx
import psycopg
import pytest
from django.core.management import call_command

from botplatform import BotplatformError
from botplatform.config.home_directory import HomeDirectory
from botplatform.demo import crash_scenarios
from botplatform.demo.fake_service import DemoService

(SCENARIO,) = crash_scenarios.SCENARIOS_BY_CRASH_POINT["before sending"]


def check_scenario(send_count, state="succeeded"):
    with DemoService("password").serve_in_background() as service:
        for _ in range(send_count):
            login = {"X-Login": f"{SCENARIO.account} password"}
            httpx.post(f"{service.url}/orders", json={"ref": "same"}, headers=login, trust_env=False).raise_for_status()
    crash_scenarios.check_scenario_results(
        [
            crash_scenarios.CrashScenarioResult(
                "before sending", SCENARIO, "id", state, "", crash_scenarios.count_received_actions(service, SCENARIO)
            )
        ]
    )


@pytest.mark.parametrize(
    ("send_count", "state", "expected_message"),
    [(2, "succeeded", "repeated"), (0, "succeeded", "lost"), (1, "running", "running, not succeeded")],
)
def test_the_check_requires_exactly_one_action_and_the_expected_state(send_count, state, expected_message):
    check_scenario(1)
    with pytest.raises(BotplatformError, match=expected_message):
        check_scenario(send_count, state)


def test_the_demo_ignores_the_users_installation_runs_sample_jobs_and_cleans_up(project_directory, tmp_path):
    (project_directory.path / "bots.py").write_text("raise SystemExit('The demo read bots.py.')")
    project_directory.home.key_file.mkdir(parents=True)  # Reading it would fail.
    temporary_directory = tmp_path / "temporary"
    temporary_directory.mkdir()
    user_variables = {"DATABASE_URL": f"postgresql:///theirs?host={tmp_path}", "REDIS_URL": f"unix://{tmp_path}/theirs"}
    demo = project_directory.start_server("demo", TMPDIR=str(temporary_directory), COLUMNS="120", **user_variables)

    demo.wait_for_output("none was repeated")
    output = demo.wait_for_output(r"(?s).*Ready\.")[0]

    for row_pattern in ["before sending.*not applied.*succeeded", "after sending.*Did not resend.*succeeded"]:
        assert re.search(row_pattern + r"\W+1 ", output)
    assert len(set(re.findall(r"kill -9 (\d+)", output))) == 3
    with httpx.Client(base_url=demo.url, follow_redirects=True, trust_env=False, timeout=60) as browser:
        browser.get("/admin/login/")
        login = {"username": "admin", "password": re.search(r"Password: (\w+)", output)[1]}
        browser.post("/admin/login/", data=login | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})
        assert browser.get("/flower/").raise_for_status().url.path == "/flower/"
    (home,) = temporary_directory.glob("botplatform-*")
    with psycopg.connect(HomeDirectory(home).database_url) as database:
        states = dict(database.execute("SELECT state, count(*) FROM jobs_job GROUP BY state"))
    assert states["succeeded"] > 50
    assert states.keys() >= {"review", "failed", "cancelled", "waiting"}

    demo.process.send_signal(signal.SIGINT)
    assert demo.process.wait(90) == 0
    assert demo.list_live_processes() == []
    assert list(temporary_directory.iterdir()) == []
    assert list(project_directory.home.path.iterdir()) == [project_directory.home.key_file]


def test_another_projects_manage_py_cannot_run_the_demo_on_its_database():
    with pytest.raises(BotplatformError, match="Run it as `botplatform demo`"):
        call_command("demo", "--check")
