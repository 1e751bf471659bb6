"""An ordinary project's settings. The platform adds five apps, and names the module of the bots."""

import os

SECRET_KEY = "the project's own"
ALLOWED_HOSTS = ["testserver"]
ROOT_URLCONF = "mysite.urls"
STATIC_URL = "/static/"
TIME_ZONE = "Europe/Madrid"
AUTH_USER_MODEL = "people.Person"
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
CELERY_BROKER_URL = "memory://"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": "mysite",
        "HOST": os.environ["SITE_DB_HOST"],
        "PORT": os.environ["SITE_DB_PORT"],
        "USER": os.environ["SITE_DB_USER"],
        "PASSWORD": os.environ["SITE_DB_PASSWORD"],
        "ATOMIC_REQUESTS": True,
    }
}
INSTALLED_APPS = [
    *os.environ.get("SITE_THEME", "").split(),
    *(f"django.contrib.{name}" for name in ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")),
    "people",
    "botplatform",
    "jobs",
    "accounts",
    "audit",
    "django_celery_results",
    "django.contrib.postgres",
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
BOTPLATFORM_BOTS = ["people.bots"]
