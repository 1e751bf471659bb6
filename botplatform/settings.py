"""Django's settings, read from the environment. Importing this starts nothing and writes nothing."""

from urllib.parse import urlsplit

from botplatform.config import environment
from botplatform.config.home_directory import HomeDirectory

_home = HomeDirectory.from_environment()

# In a host project, botplatform.config.host_project copies the BOTPLATFORM_* settings and SENTRY_DSN from here.
BOTPLATFORM_STANDALONE = True
BOTPLATFORM_HOME = _home.path
BOTPLATFORM_PRIVATE_DATABASE = not environment.read_text("DATABASE_URL")
BOTPLATFORM_PRIVATE_REDIS = not environment.read_text("REDIS_URL")
DATABASES = {"default": environment.parse_database_url(environment.read_text("DATABASE_URL") or _home.database_url)}
BOTPLATFORM_LISTEN_URL = environment.read_listen_url()
BOTPLATFORM_REDIS_URL = environment.build_broker_url(environment.read_text("REDIS_URL") or _home.redis_url)
BOTPLATFORM_SECRET_KEY = environment.read_root_key(_home)
BOTPLATFORM_LEASE_SECONDS = environment.read_seconds("BOTPLATFORM_LEASE_SECONDS", 15)
BOTPLATFORM_URL = environment.read_public_url()
BOTPLATFORM_FLOWER_PORT = environment.read_port("BOTPLATFORM_FLOWER_PORT", 5555)
BOTPLATFORM_FLOWER_PASSWORD = environment.derive_key(BOTPLATFORM_SECRET_KEY, "flower")
BOTPLATFORM_EVIDENCE_STORAGE = environment.read_evidence_storage()
SENTRY_DSN = environment.read_text("SENTRY_DSN")

BOTPLATFORM_METRICS_TOKEN = environment.read_text("BOTPLATFORM_METRICS_TOKEN")
BOTPLATFORM_TARGET_DELAY_SECONDS = environment.read_seconds("BOTPLATFORM_TARGET_DELAY_SECONDS", 30)
BOTPLATFORM_SLOT_COST_PER_HOUR = environment.read_amount("BOTPLATFORM_SLOT_COST_PER_HOUR")
BOTPLATFORM_ALERT_URLS = environment.read_text("BOTPLATFORM_ALERT_URLS").split()
BOTPLATFORM_ALERT_QUEUE_AGE_SECONDS = environment.read_seconds("BOTPLATFORM_ALERT_QUEUE_AGE_SECONDS", 600)
BOTPLATFORM_ALERT_NO_RESULT_SECONDS = environment.read_seconds("BOTPLATFORM_ALERT_NO_RESULT_SECONDS", 3600)
BOTPLATFORM_ALERT_REVIEW_SECONDS = environment.read_seconds("BOTPLATFORM_ALERT_REVIEW_SECONDS", 4 * 3600)

SECRET_KEY = environment.derive_key(BOTPLATFORM_SECRET_KEY, "django")
DEBUG = False

INSTALLED_APPS = [
    "botplatform",
    "jobs",
    "accounts",
    "audit",
    "unfold",  # Before the admin, whose templates it replaces.
    "django.contrib.admin.apps.SimpleAdminConfig",  # No autodiscovery: urls.py does it, so scripts skip it.
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_celery_results",
    "django_typer",
    "axes",
]
MIDDLEWARE = [
    "jobs.monitoring.health.health_check_middleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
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
ROOT_URLCONF = "botplatform.urls"
WSGI_APPLICATION = "botplatform.wsgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
USE_TZ = True
TIME_ZONE = "UTC"
LOGGING_CONFIG = None  # The platform's own processes call audit.log_setup.configure_logging.
DT_MANAGE_SCRIPT = "botplatform"
DT_RICH_TRACEBACK_CONFIG = False  # Rich's tracebacks can print local variables, and so secrets.

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # No collectstatic step.
UNFOLD = {
    "SITE_TITLE": "botplatform",
    "SITE_HEADER": "botplatform",
    "SITE_URL": None,
    "SITE_SYMBOL": "smart_toy",
    "SITE_FAVICONS": [{"rel": "icon", "href": f"{STATIC_URL}console/icon.svg"}],
    "STYLES": [f"{STATIC_URL}console/console.css"],
    "SHOW_HISTORY": False,  # The audit trail replaces the admin's history.
    "DASHBOARD_CALLBACK": "jobs.admin.dashboard.build_dashboard_context",
    "SIDEBAR": {"navigation": "jobs.admin.navigation.build_sidebar"},
}

CSRF_FAILURE_VIEW = "jobs.admin.error_pages.handle_csrf_failure"
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = 0.25  # Hours.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # Not the address alone: behind a proxy, everyone shares it.
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_CALLABLE = "accounts.admin.lockout.render_lockout_page"
AXES_ENABLE_ADMIN = AXES_VERBOSE = False
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if _host := urlsplit(BOTPLATFORM_URL).hostname:
    ALLOWED_HOSTS.append(f"[{_host}]" if ":" in _host else _host)
    CSRF_TRUSTED_ORIGINS = [BOTPLATFORM_URL]
if BOTPLATFORM_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    # HSTS includeSubDomains and preload affect sites other than the console, so the domain's owner must opt in.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
