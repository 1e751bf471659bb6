import re
import signal
from contextlib import contextmanager

import httpx
import psutil

from botplatform.local.processes import is_alive, wait_until

SPECIAL_CHARACTER_NAME = "año 100% ;más #1 {it's} " + "long" * 30
GREET_SCRIPT = "import bots; print(bots.greet.delay({'name': 'Ada'}, account='starter', key=%r).get(timeout=60))"
CREATE_CLERK_SCRIPT = "User.objects.create_user('clerk', password='a long password', is_staff=True)"


@contextmanager
def open_console_session(up, user, password):
    with httpx.Client(base_url=up.url, timeout=30) as client:
        client.get("/admin/login/")
        form = {"username": user, "password": password, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
        assert client.post("/admin/login/", data=form).status_code == 302
        yield client


def run_greet_job(directory, key):
    result = directory.run_python("-c", GREET_SCRIPT % key)
    assert "Hello, Ada!" in result.stdout, result.stderr


def test_up_runs_in_a_path_with_special_characters_restarts_a_worker_and_stops_in_order(create_project_directory):
    directory = create_project_directory(SPECIAL_CHARACTER_NAME)
    directory.run_command("init")
    directory.run_command("apply", "platform.toml")
    directory.run_command("secret", "set", "starter", "pin", "--env", "PIN", PIN="1234")
    assert not (directory.home.postgres_directory / "postmaster.pid").exists()

    up = directory.start_server("up")
    up.wait_for_output("Ready")
    run_greet_job(directory, "first")
    assert f"already running for {directory.home.path} (process {up.process.pid})" in directory.run_failing_command(
        "up"
    )
    directory.run_command("apply", "platform.toml")

    up.find_child_process("worker").kill()
    up.wait_for_output("The worker process exited")
    run_greet_job(directory, "second")
    assert len(list((directory.path / "outbox").iterdir())) == 2

    (directory.path / "bots.py").touch()
    up.wait_for_output("bots.py has changed, but the worker has the old code")

    assert len(up.list_live_processes()) > 7
    up.process.send_signal(signal.SIGINT)
    assert up.process.wait(60) == 0
    assert wait_until(lambda: not up.list_live_processes(), 5), up.list_live_processes()
    assert not directory.home.socket_directory.exists()
    stop_order = re.findall(
        r"stopped: (\w+) \(exit status 0\)", (directory.home.log_directory / "supervisor.log").read_text()
    )
    assert stop_order == ["worker", "dispatcher", "flower", "web", "redis", "postgres"]


def test_each_project_directory_has_its_own_authenticated_flower(create_project_directory):
    directories = [create_project_directory("first"), create_project_directory("second")]
    up_processes = [directory.start_server("up") for directory in directories]
    for up in up_processes:
        up.wait_for_output("Run `botplatform init`")
        password = up.wait_for_output(r"Password: (\w+)")[1]
        with open_console_session(up, "admin", password) as admin:
            assert "Flower" in admin.get("/flower/").text

    assert httpx.get(f"{up.url}/flower/tasks").headers["Location"].startswith("/admin/login/")
    directories[-1].run_command("shell", "-c", CREATE_CLERK_SCRIPT)
    with open_console_session(up, "clerk", "a long password") as clerk:
        assert clerk.get("/flower/").status_code == 403
    with open_console_session(up, "admin", password) as admin:
        table_query = {"draw": 1, "start": 0, "length": 10, "search[value]": "", "order[0][column]": 0}
        table_query |= {"columns[0][data]": "name", "order[0][dir]": "asc"}
        assert admin.post("/flower/tasks/datatable", data=table_query, headers={"Origin": up.url}).status_code == 200
        cross_site_headers = {"Sec-Fetch-Site": "cross-site"}
        assert admin.post("/flower/tasks/datatable", data=table_query, headers=cross_site_headers).status_code == 403
        assert admin.post("/flower/api/task/revoke/any").status_code == 403

    [listener] = [
        connection.laddr
        for connection in up.find_child_process("flower").net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert listener.ip == "127.0.0.1"
    assert httpx.get(f"http://127.0.0.1:{listener.port}/flower/").status_code == 401

    for up in up_processes:
        up.process.terminate()
    assert [up.process.wait(60) for up in up_processes] == [0, 0]


def test_up_kills_the_orphan_processes_of_a_killed_up(project_directory):
    first = project_directory.start_server("up")
    first.wait_for_output("Ready")
    config_path = str(project_directory.home.socket_directory / "supervisord.conf")
    # Kill supervisord too, so that no process stops its children.
    first.process.suspend()
    first.find_child_process(config_path).kill()
    first.process.kill()
    orphan = first.find_child_process("worker")

    second = project_directory.start_server("up")
    second.wait_for_output("Ready")
    assert not is_alive(orphan)
    assert wait_until(lambda: not first.list_live_processes(), 5), first.list_live_processes()
    assert "Password" not in second.output_path.read_text()

    second.process.kill()
    assert wait_until(lambda: not second.list_live_processes(), 60), second.list_live_processes()


def test_watch_applies_the_manifest_and_reloads_only_code_that_imports(project_directory):
    project_directory.run_command("init")
    bots, manifest = project_directory.path / "bots.py", project_directory.path / "platform.toml"
    starter_source = bots.read_text()
    up = project_directory.start_server("up", "--watch")
    up.wait_for_output("Ready")

    (project_directory.path / "words.py").write_text("GREETING = ")
    bots.write_text(bots.read_text().replace("Hello", "{words.GREETING}") + "import words\n")
    up.wait_for_output(r"words.py, line 1.*\nThe worker keeps running the old code")
    (caller_directory := project_directory.path / "caller").mkdir()
    (caller_directory / "bots.py").write_text(starter_source)
    assert (
        "Hello, Ada!"
        in project_directory.run_python(
            "-P", "-c", "import sys; sys.path.insert(0, 'caller');" + GREET_SCRIPT % "old"
        ).stdout
    )

    (project_directory.path / "words.py").write_text("GREETING = 'Howdy'")
    manifest.write_text(manifest.read_text() + "[customers.second]\n")
    up.wait_for_output(r"(?s)Restarting the worker.*\+ customer second")
    assert "Howdy, Ada!" in project_directory.run_python("-c", GREET_SCRIPT % "new").stdout
    assert "exited" not in up.output_path.read_text()
