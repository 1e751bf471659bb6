import json
import socket

import httpx
import pytest

from botplatform.local.servers import throwaway_servers

ROOT_KEY = "a key that is long enough for a test"


def test_help_lists_platform_commands_and_writes_no_files(project_directory):
    lines = project_directory.run_command("--help", DATABASE_URL="nonsense").splitlines()
    summaries = dict(line.split(maxsplit=1) for line in lines if line.startswith("  "))
    assert {"init", "up", "web", "flower", "migrate", "apply", "worker", "dispatcher"} <= summaries.keys()
    assert "runserver" not in summaries
    assert list(project_directory.path.iterdir()) == []


def test_a_mistyped_option_keeps_standard_output_empty(project_directory):
    message = project_directory.run_failing_command("init", "--forse")
    assert "--forse" in message
    assert "botplatform init --help" in message


def test_init_never_overwrites(project_directory):
    (project_directory.path / "bots.py").write_text("# mine\n")
    assert "Kept the existing bots.py" in project_directory.run_command("init")
    assert (project_directory.path / "bots.py").read_text() == "# mine\n"
    assert (project_directory.path / "platform.toml").exists()


@pytest.mark.parametrize(
    ("variables", "expected_message"),
    [
        ({}, "Start them with `botplatform up`"),
        ({"BOTPLATFORM_LEASE_SECONDS": "soon"}, "BOTPLATFORM_LEASE_SECONDS is 'soon'"),
        ({"BOTPLATFORM_URL": "bots.example.com"}, "like https://bots.example.com"),
        ({"DATABASE_URL": "postgresql:///bots"}, "BOTPLATFORM_SECRET_KEY is required"),
    ],
)
def test_an_invalid_variable_prints_a_one_line_error(project_directory, variables, expected_message):
    [message] = project_directory.run_failing_command("web", **variables).splitlines()
    assert expected_message in message


def test_the_unreachable_database_error_omits_the_password(project_directory, tmp_path):
    url = f"postgresql://ann:hunter2@/bots?host={tmp_path}"
    [message] = project_directory.run_failing_command(
        "migrate", DATABASE_URL=url, BOTPLATFORM_SECRET_KEY=ROOT_KEY
    ).splitlines()
    assert "Check DATABASE_URL" in message
    assert "hunter2" not in message


def test_up_rejects_a_port_in_use_before_starting_servers(project_directory):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        [message] = project_directory.run_failing_command("up", "--port", str(listener.getsockname()[1])).splitlines()
    assert "Choose another with --port" in message
    assert not project_directory.home.postgres_directory.exists()


def test_up_names_the_line_of_a_bot_module_that_fails_to_import(project_directory):
    (project_directory.path / "bots.py").write_text("\nimport a_missing_library\n")
    up = project_directory.start_server("up")
    assert up.process.wait(60) == 1
    [message] = up.output_path.read_text().splitlines()
    assert "bots.py, line 2" in message


def test_web_on_external_servers_needs_migrations_and_stays_on_loopback(project_directory):
    with throwaway_servers() as servers:
        external_variables = {
            "DATABASE_URL": servers.database_url,
            "REDIS_URL": servers.redis_url,
            "BOTPLATFORM_SECRET_KEY": ROOT_KEY,
        }
        assert "Run `botplatform migrate`" in project_directory.run_failing_command("web", **external_variables)
        assert "Run `botplatform migrate`" in project_directory.run_failing_command(
            "pause", "--all", **external_variables
        )
        project_directory.run_command("migrate", **external_variables)

        web = project_directory.start_server("web", **external_variables)
        web.wait_for_output(f"Listening at: {web.url}")
        assert httpx.get(web.url, follow_redirects=True, timeout=30).url.path == "/admin/login/"
        assert httpx.get(f"{web.url}/static/admin/js/core.js").status_code == 200
        web.process.terminate()
        assert web.process.wait(30) == 0
    assert not project_directory.home.path.exists()


def test_command_help_hides_django_options(project_directory):
    help_text = project_directory.run_command("apply", "--help")
    assert "--prune" in help_text
    assert "--pythonpath" not in help_text


def test_a_command_that_logs_prints_only_its_result_and_needs_no_up(project_directory):
    project_directory.run_command("init")
    with (project_directory.path / "platform.toml").open("a") as file:
        file.write('[schedules.daily]\nbot = "greet"\naccount = "starter"\ncron = "0 2 * * *"\npayload.name = "Ada"\n')
    project_directory.run_command("apply")

    [run] = json.loads(project_directory.run_command("schedule", "run", "daily", "--json"))

    assert run["outcome"] == "submitted"
