"""Which versions of which bots are still needed."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count

from botplatform.sdk import registry
from jobs.models import Job, Worker


@dataclass(frozen=True)
class VersionUsage:
    bot: str
    version: int
    unfinished: int
    workers: int
    removable: bool
    why: str  # Why it is not removable. The field names are the keys of `botplatform versions --json`.


def list_version_usage() -> list[VersionUsage]:
    """Every version that this code defines, a worker has, or an unfinished job needs."""
    rows = Job.objects.filter(ended_at=None).values_list("bot", "version").annotate(jobs=Count("*"))
    unfinished_counts = {(bot, version): job_count for bot, version, job_count in rows}
    labels = [label for bots in Worker.objects.filter_serving().values_list("bots", flat=True) for label in bots]
    worker_counts = Counter(map(registry.parse_label, labels))
    defined_versions = {(bot.name, bot.version) for bot in registry.list_bots()}
    newest_versions = dict(sorted(defined_versions))

    def build_usage(bot: str, version: int) -> VersionUsage:
        job_count = unfinished_counts.get((bot, version), 0)
        if job_count:
            explanation = "Unfinished jobs need it. Let them end, or move them with `job retry --version`."
        else:
            explanation = "New jobs go to it." if newest_versions.get(bot) == version else ""
        return VersionUsage(bot, version, job_count, worker_counts[bot, version], not explanation, explanation)

    return [
        build_usage(bot, version) for bot, version in sorted({*unfinished_counts, *worker_counts, *defined_versions})
    ]
