"""The console's pages for jobs, schedules and workers. Importing a module registers its pages."""

import django_celery_results.admin  # noqa: F401  # Registers its pages, so that they can be unregistered.
from django.apps import apps
from django.contrib import admin
from django_celery_results.models import GroupResult, TaskResult

if apps.is_installed("unfold"):  # A host project opts in to these pages by installing the Unfold theme.
    from jobs.admin import job_admin, schedules, workers  # noqa: F401

    # These pages would show every customer's results, whatever the user's role.
    admin.site.unregister([TaskResult, GroupResult])
