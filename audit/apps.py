from django.apps import AppConfig

from audit.post_migrate import register_post_migrate


class AuditConfig(AppConfig):
    name = "audit"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from audit import append_only, keyring

        register_post_migrate(keyring.create_missing_keys, sender=self)
        register_post_migrate(append_only.install_append_only_triggers, sender=self)
