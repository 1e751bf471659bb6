from django.apps import AppConfig

from audit.post_migrate import register_post_migrate


class JobsConfig(AppConfig):
    name = "jobs"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from django_celery_results.models import TaskResult

        from accounts import pausing
        from accounts.models import Platform
        from jobs.lifecycle import database_restore
        from jobs.limits import circuit_breaker

        # Migration 0004 makes this column a bigint. As an AutoField, it would match no id above 2**31 - 1.
        TaskResult._meta.pk.get_internal_type = lambda: "BigAutoField"
        register_post_migrate(_install_database_objects, sender=self)
        pausing.scope_resuming.connect(circuit_breaker.clear_limits_on_resume)
        pausing.scope_resuming.connect(database_restore.close_restore, sender=Platform)


def _install_database_objects() -> None:
    from jobs.database import durability, installer
    from jobs.lifecycle import database_restore

    installer.install_functions()
    durability.install_triggers()
    database_restore.store_initial_identity()
