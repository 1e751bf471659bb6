"""The console's pages for policy, users and the audit trail. Importing a module registers its pages."""

from django.apps import apps
from django.conf import settings

# A host project enables these pages by installing the unfold theme, and keeps its own pages for users.
if apps.is_installed("unfold"):
    from accounts.admin import api_tokens, audit_events, policy_models  # noqa: F401
if getattr(settings, "BOTPLATFORM_STANDALONE", False):
    from accounts.admin import users  # noqa: F401
