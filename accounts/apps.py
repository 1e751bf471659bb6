from django.apps import AppConfig, apps

from audit.post_migrate import register_post_migrate


class AccountsConfig(AppConfig):
    name = "accounts"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from accounts import permissions, policy_version

        register_post_migrate(policy_version.install_version_triggers, sender=self)
        # When auth sends the signal, the permissions of the platform's apps already exist.
        register_post_migrate(permissions.install_roles, sender=apps.get_app_config("auth"))
