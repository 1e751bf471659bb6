"""The real dispatcher, driven one pass at a time, for workers that exist only as rows."""

import uuid
from collections import Counter
from datetime import timedelta

from django.db.models.functions import Now

import botplatform
from botplatform.sdk import registry
from jobs.dispatch.dispatcher import Dispatcher
from jobs.execution import runner
from jobs.models import Job, Worker
from jobs.queries.blocking_reasons import BlockingReasons
from tests.support import engine


def add_worker(name="worker", slots=100, queues=("shared",)):
    bots = {bot.label: {"timeout": bot.timeout, "batch": 1} for bot in registry.list_bots()}
    alive_until = Now() + timedelta(hours=1)
    return Worker.objects.create(name=name, slots=slots, queues=list(queues), bots=bots, alive_until=alive_until)


def submit_jobs(count=1, account="acme-shop", bot="fetch", **options):
    job = {"payload": {}, "account": account, **options}
    return botplatform.submit_many(bot, [job | {"key": uuid.uuid4().hex} for _ in range(count)])


def dispatch_jobs(dispatcher=None):
    """Run dispatch passes until one offers nothing. Return all jobs that have an offer."""
    dispatcher = dispatcher or Dispatcher()
    dispatcher.refresh_state()
    while dispatcher.dispatch_jobs():
        pass
    return list(Job.objects.exclude(offer_token=None).select_related("account").order_by("offered_at", "position"))


def count_by_account(jobs):
    return Counter(job.account.name for job in jobs)


def run_offered_jobs(offered_jobs):
    for job in offered_jobs:
        runner.run_attempt(engine.get_runtime(), str(job.pk), str(job.offer_token))


def get_blocking_reason(job):
    return BlockingReasons().get_job_reason(engine.load_job_row(job))
