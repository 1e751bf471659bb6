import gzip
import subprocess
import sys

from tests.support.cluster import ROOT

HOST_PROJECT_SCRIPT = """
import sys
import django, sentry_sdk
django.setup()
from audit import log_setup

sentry_sdk.init(dsn=sys.argv[1], environment="staging")
log_setup.configure_logging()

def bot(payload):
    raise ValueError(payload)

try:
    bot("-".join(["ada", "lovelace"]))
except ValueError as error:
    sentry_sdk.capture_exception(error)
sentry_sdk.flush(60)
"""


def test_host_project_sentry_client_receives_no_values(fake_service):
    dsn = fake_service.url.replace("//", "//key@") + "/1"

    subprocess.run([sys.executable, "-c", HOST_PROJECT_SCRIPT, dsn], cwd=ROOT, check=True)

    sent = b"".join(gzip.decompress(request.body) for request in fake_service.requests)
    assert [text in sent for text in (b"ValueError", b"staging", b"ada-lovelace")] == [True, True, False]
