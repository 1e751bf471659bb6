"""Records of restores and of the database's identity."""

from django.db import models
from django.db.models.functions import Now


class Restore(models.Model):
    """Commits between `since` and `at` may be missing from this database."""

    since = models.DateTimeField()
    at = models.DateTimeField(db_default=Now())
    is_open = models.BooleanField(default=True, help_text="Newly submitted jobs are marked too.")
    closes_at = models.DateTimeField(null=True, help_text="When is_open ended, or will end unless work is paused.")
    cause = models.TextField(
        db_default="", help_text="The identity change that was detected. Empty if declared with after_restore."
    )
    is_lossless = models.BooleanField(db_default=False, help_text="An operator declared that no commit was lost.")

    def __str__(self) -> str:
        return f"restore at {self.at}"


class DatabaseIdentity(models.Model):
    """One row: the server and database that last held this data. See sql/jobs_detect_restore.sql."""

    id = models.SmallIntegerField(primary_key=True)
    server_started_at = models.DateTimeField()
    system_identifier = models.BigIntegerField(null=True, help_text="Null if the provider does not expose it.")
    timeline = models.TextField(null=True, help_text="Null if the provider does not expose it.")
    database_oid = models.BigIntegerField()
    table_oid = models.BigIntegerField(
        help_text="OID of jobs_job. It changes if a dump is loaded into the same database."
    )
    verified_at = models.DateTimeField(db_default=Now(), help_text="A copy with this value has every earlier commit.")
    is_standby_synchronous = models.BooleanField(db_default=False)
    planned_move_until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"system {self.system_identifier}, timeline {self.timeline}"
