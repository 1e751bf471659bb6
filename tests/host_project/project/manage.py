import os

from django.core.management import execute_from_command_line

import botplatform  # noqa: F401  Importing it first must not set DJANGO_SETTINGS_MODULE.

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "mysite.settings")
execute_from_command_line()
