"""Serves a job's evidence files. They come from third-party sites, so the browser must never execute one."""

import uuid

from django.http import FileResponse, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404

from accounts import permissions
from jobs.admin import view_helpers
from jobs.retention import evidence_storage

# Excludes SVG, which can contain scripts.
INLINE_CONTENT_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def serve_evidence(request: HttpRequest, job_id: uuid.UUID, pk: int) -> HttpResponseBase:
    view_helpers.require_permission(request, permissions.VIEW_JOB_DATA)
    evidence = get_object_or_404(view_helpers.get_job_or_404(request, job_id).evidence, pk=pk)
    try:
        file = evidence_storage.open_file(evidence)
    except FileNotFoundError:
        message = "That file was purged, or is in a directory of another machine. `botplatform doctor` checks for that."
        return view_helpers.render_page(request, "client_error", "Evidence", status=404, error=message)
    is_inline = evidence.content_type in INLINE_CONTENT_TYPES
    return FileResponse(
        file,
        as_attachment=not is_inline,
        filename="".join(filter(str.isprintable, evidence.name)),
        content_type=evidence.content_type if is_inline else "application/octet-stream",
        headers={"Content-Security-Policy": "sandbox; default-src 'none'", "Content-Length": str(evidence.size)},
    )
