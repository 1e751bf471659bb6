import pytest

from botplatform import bot
from jobs.execution import runner
from tests.support import engine


@pytest.fixture
def submit_as_bot(apply_manifest):
    """Defines a function as a bot, authorizes it, and submits one job."""

    def define_and_submit(fn, policy=None, options=None, **bot_options):
        defined_bot = bot(name="under_test", **bot_options)(fn)
        apply_manifest(**{"service": {"breaker": {"failures": 1000}}, **(policy or {})})
        return defined_bot.delay({}, account="acme-shop", key="1", **(options or {}))

    return define_and_submit


@pytest.fixture
def run_script(apply_manifest):
    """Submits a function of `ctx` as a job, and runs its first attempt. Account `foreign` is another customer's."""
    scripts = []

    @bot
    def scripted(ctx, payload: dict):
        return scripts[payload["count"]](ctx)

    apply_manifest(accounts={"other": {}, "foreign": {"customer": "rival"}}, customers={"rival": {}})

    def build_payload(script):
        scripts.append(script)
        return {"count": len(scripts) - 1}

    def submit(script, account="acme-shop", **options):
        return scripted.delay(build_payload(script), account=account, key=len(scripts), **options)

    def submit_and_run(script, account="acme-shop", **options):
        job = submit(script, account, **options)
        engine.run_attempt(job)
        return job

    submit_and_run.submit, submit_and_run.build_payload = submit, build_payload
    return submit_and_run


@pytest.fixture
def run_before_suspend(monkeypatch):
    """Runs a function once, after a wait has found its condition unmet and before its job is suspended."""
    original_finish = runner._finish_attempt

    def register_callback(fn):
        def run_callback_and_finish(*arguments):
            monkeypatch.setattr(runner, "_finish_attempt", original_finish)
            fn()
            return original_finish(*arguments)

        monkeypatch.setattr(runner, "_finish_attempt", run_callback_and_finish)

    return register_callback
