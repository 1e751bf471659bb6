"""Effects in the form that the first release stored them."""

import json
from contextlib import suppress
from importlib import import_module

from django.apps import apps
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader

from botplatform import NotDone, Reject
from jobs.models import CaughtError, Effect, EffectRequest
from tests.support import engine
from tests.support.bots import create_order

migration = import_module("jobs.migrations.0002_request_log")


def test_a_stored_2xx_is_not_overruled_by_not_done(submit_as_bot, fake_service):
    def order(ctx, payload):
        ctx.effect("create_order", lambda key: ctx.http.post("/mail").json()["id"], reconcile=lambda key: NotDone())

    job = submit_as_bot(order)
    engine.run_attempt(job)
    EffectRequest.objects.all().delete()
    Effect.objects.update(request_tracking="unknown")
    migration.record_accepted_requests(apps, None)

    assert (engine.run_job(job), len(fake_service.requests)) == ("review", 1)


@transaction.atomic
def run_with_format_1_columns(migration_function):
    old_names = {"type_metadata": "shape", "uncertain_since": "doubted_since", "unknown_count": "unknowns"}
    historical_apps = MigrationLoader(connection).project_state(("jobs", "0002_request_log")).apps
    with connection.cursor() as cursor:
        for name, old_name in old_names.items():
            cursor.execute(f"ALTER TABLE jobs_effect RENAME {name} TO {old_name}")
        migration_function(historical_apps, None)
        for name, old_name in old_names.items():
            cursor.execute(f"ALTER TABLE jobs_effect RENAME {old_name} TO {name}")


def test_a_stored_rejection_is_replayed(submit_as_bot, fake_service):
    def send_with_fallback(ctx, payload):
        try:
            create_order(ctx, "preferred")
        except Reject as error:
            rejection = [error.reason, error.response.status_code, error.response.json()]
        with suppress(Reject):
            create_order(ctx, "fallback")
        ctx.sleep("delay", 60)
        return rejection

    fake_service.enqueue_responses("POST /orders", 422)
    job = submit_as_bot(send_with_fallback)
    engine.run_attempt(job)
    CaughtError.objects.all().delete()
    stored_error = json.dumps(["Reject", "no stock", [422, '{"code": 7}']])
    Effect.objects.filter(name="preferred").update(type_metadata=stored_error)
    run_with_format_1_columns(migration.move_caught_errors)

    assert (engine.run_job(job), job.get()) == ("succeeded", ["no stock", 422, {"code": 7}])
    assert len(fake_service.orders) == 1
