from django.db import models
from django.db.models.functions import Now

from jobs.models.job import Job


class Evidence(models.Model):
    """A file that a bot saved. Delete it with jobs.retention.evidence_storage.delete_evidence, or the file stays."""

    job = models.ForeignKey(Job, models.PROTECT, db_constraint=False, related_name="evidence")
    attempt = models.IntegerField(help_text="Number of the attempt that saved it.")
    name = models.TextField()
    content_type = models.TextField(help_text="Supplied by the bot: untrusted when serving the file.")
    size = models.IntegerField()
    sha256 = models.TextField()
    store = models.TextField(db_default="", help_text="URL of the store that contains the file.")
    path = models.TextField(unique=True, help_text="Relative to `store`.")
    stored = models.BooleanField(
        default=False,
        help_text="False until the file is written. The row is inserted first, so a crash leaves no orphan file.",
    )
    saved_at = models.DateTimeField(db_default=Now())

    class Meta:
        verbose_name_plural = "evidence"
        # Finds the files to delete after a purge, which sets name to "".
        indexes = [models.Index(name="evidence_purged", fields=["job"], condition=models.Q(name=""))]

    def __str__(self) -> str:
        return self.name


class FileChunk(models.Model):
    """Part of a file in jobs.storage.database."""

    pk = models.CompositePrimaryKey("path", "start")
    # A foreign key to Evidence.path, with ON DELETE CASCADE, so deleting the Evidence row deletes its chunks.
    path = models.TextField()
    start = models.BigIntegerField(help_text="The offset of its first byte in the file.")
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"{self.path} at {self.start}"
