"""Per-account data that outlives a job: OAuth tokens and ctx.state."""

from django.db import models

from accounts.models import Account, Secret


class OAuthTokens(models.Model):
    """The tokens obtained with an account's OAuth 2 credential. Writes do not change the policy version."""

    secret = models.OneToOneField(
        Secret,
        models.CASCADE,
        primary_key=True,
        help_text="The refresh_token secret if there is one, else client_secret.",
    )
    access = models.TextField(default="", help_text="Encrypted.")
    access_source = models.TextField(
        default="", help_text="Digest of the secrets and settings used to obtain `access`."
    )
    renew_at = models.DateTimeField(null=True)
    refresh = models.TextField(default="", help_text="Encrypted. The rotated refresh token, which replaces the secret.")
    refresh_source = models.TextField(default="", help_text="Digest of the secret that `refresh` replaces.")
    refresher = models.TextField(default="", help_text="Holder of the refresh lock, until refresher_until.")
    refresher_until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"tokens from {self.secret}"


class AccountState(models.Model):
    """One value of ctx.state. Writes do not change the policy version. Deleting the row erases it."""

    pk = models.CompositePrimaryKey("account", "name_digest")
    account = models.ForeignKey(Account, models.CASCADE, db_index=False, related_name="state")
    name_digest = models.TextField(help_text="A digest, because the name may contain personal data.")
    ciphertext = models.TextField()
    changed_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name_digest
