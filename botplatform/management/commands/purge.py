from django_typer.management import TyperCommand

from audit.events import get_local_actor
from botplatform.management import options
from botplatform.terminal import print_json, print_text
from jobs.retention import evidence_upgrade, purge


class Command(TyperCommand):
    help = "Remove the data of ended jobs whose retention period has expired. The dispatcher does this automatically."

    def handle(self, as_json: options.JsonOption = False) -> None:
        job_count = sum(purge.purge_expired_jobs(get_local_actor()))
        try:
            file_count = purge.delete_purged_evidence()
        finally:
            evidence_upgrade.upgrade_evidence()
        if as_json:
            print_json({"purged": job_count, "files": file_count})
        else:
            print_text(f"Jobs purged: {job_count:,}. Evidence files deleted: {file_count:,}.")
