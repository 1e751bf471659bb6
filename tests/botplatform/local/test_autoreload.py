from botplatform.client import Client
from botplatform.local.processes import is_alive, wait_until

VERSION_THREE_SOURCE = """

@bot(name="greet", version=3)
def greet_plainly(ctx: Context, greeting: dict) -> str:
    return "from version 3"
"""


def test_watch_restarts_every_process_so_that_http_submits_the_new_version(project_directory):
    project_directory.run_command("init")
    up = project_directory.start_server("up", "--watch")
    up.wait_for_output("Ready")
    old_processes = [
        up.find_child_process(last_argument) for last_argument in (str(up.port), "flower", "dispatcher", "worker")
    ]
    with Client(
        up.url, project_directory.run_command("token", "create", "example").strip(), retries=12, trust_env=False
    ) as client:
        assert client.submit("greet", {"name": "Ada"}, account="starter", key=1).get(60) == {"sent": "Hello, Ada!"}

        with (project_directory.path / "bots.py").open("a") as source:
            source.write(VERSION_THREE_SOURCE)
        assert wait_until(lambda: not is_alive(old_processes[-1]), 60)

        assert client.submit("greet", {"name": "Ada"}, account="starter", key=2).get(60) == "from version 3"
    assert not any(map(is_alive, old_processes))
    assert "exited" not in up.output_path.read_text()
