"""The examples of docs/calling.md, each in a separate process, against real workers."""

import asyncio
import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pytest
from django_celery_results.models import TaskResult

import botplatform
from botplatform.local.processes import kill_process_trees
from jobs import job_handle
from jobs.models import Job
from tests.support import engine

ROOT = Path(__file__).parents[2]
EXAMPLES = re.findall(r"```python\n# (\w+\.py)\n(.*?)```", (ROOT / "docs/calling.md").read_text(), re.DOTALL)


@pytest.fixture
def project_directory(apply_manifest, cluster, tmp_path, monkeypatch):
    apply_manifest(account={"concurrency": 8})
    cluster.start_dispatcher()
    cluster.start("worker")
    for name, source in EXAMPLES:
        (tmp_path / name).write_text(source.replace('"place_order"', '"order"'))
    monkeypatch.delenv("DJANGO_SETTINGS_MODULE")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return tmp_path


def submit_orders_via_server(directory, server_command):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", *server_command.format(listener.fileno()).split()]
        process = psutil.Popen(command, cwd=directory, pass_fds=[listener.fileno()])
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/orders"
    try:
        with ThreadPoolExecutor(8) as executor:
            return list(
                executor.map(
                    lambda index: httpx.post(f"{url}/{index}?sku=S{index}", timeout=90).json()["sku"], range(8)
                )
            )
    finally:
        kill_process_trees([process])


def test_a_script_a_fastapi_handler_and_a_forking_server_each_get_their_own_results(project_directory):
    print_time_zone_script = "import script, time; print(time.strftime('%z'))"
    command, variables = [sys.executable, "-c", print_time_zone_script], os.environ | {"TZ": "JST-9"}
    script = subprocess.run(command, cwd=project_directory, env=variables, capture_output=True, text=True)
    assert "'sku': 'A1'" in script.stdout, script.stderr
    assert script.stdout.endswith("+0900\n")

    skus = [f"S{number}" for number in range(8)]
    assert submit_orders_via_server(project_directory, "uvicorn shop:app --fd {}") == skus
    # The parent has used the database, and waited for a result, before it forks.
    (project_directory / "preloaded.py").write_text("import script\nfrom website import application\n")
    assert (
        submit_orders_via_server(project_directory, "gunicorn preloaded --preload --workers 3 --bind fd://{}") == skus
    )
    assert Job.objects.filter(state="succeeded").count() == 17


def test_a_notification_wakes_aget_and_sync_calls_work_inside_an_event_loop(apply_manifest, monkeypatch):
    apply_manifest()
    monkeypatch.setattr("botplatform.sdk.job_handle.iter_poll_intervals", lambda: iter([3600] * 10))

    async def cancel_awaited_job():
        job = await botplatform.asubmit("order", {}, account="acme-shop", key=1)
        assert job.state == "queued"
        assert botplatform.submit("order", {}, account="acme-shop", key=1) == job
        result_task = asyncio.create_task(job.aget())
        await asyncio.sleep(0)
        await job.acancel()
        async with asyncio.timeout(60):
            await result_task

    with pytest.raises(botplatform.JobCancelled):
        asyncio.run(cancel_awaited_job())
    assert not job_handle._waiters._wakers


def test_a_deleted_result_raises_instead_of_returning_none(apply_manifest):
    @botplatform.bot
    def return_none(ctx, payload: dict):
        return None

    apply_manifest()
    job = return_none.delay({}, account="acme-shop", key=1)
    engine.run_job(job)
    assert job.get() is None
    TaskResult.objects.all().delete()
    with pytest.raises(botplatform.ResultErased):
        job.get()
