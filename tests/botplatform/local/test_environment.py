import os
import ssl
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import kombu
import pytest
from django.core.exceptions import ImproperlyConfigured

from botplatform.config import environment
from botplatform.config.home_directory import HomeDirectory, create_private_directory
from tests.support.cluster import ROOT


def test_home_is_private_and_ignored_by_git(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    home = HomeDirectory(tmp_path / "home")
    home.path.mkdir(mode=0o755)
    home.create_root_key()

    assert stat.S_IMODE(home.path.stat().st_mode) == 0o700
    assert stat.S_IMODE(home.key_file.stat().st_mode) == 0o600
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b""
    with pytest.raises(ImproperlyConfigured, match="git checkout"):
        HomeDirectory(tmp_path).create_directories()


def test_concurrent_first_runs_create_one_root_key(tmp_path):
    home = HomeDirectory(tmp_path / "home")
    with ThreadPoolExecutor(8) as pool:
        keys = set(pool.map(lambda _: home.create_root_key() or home.read_root_key(), range(8)))
    assert len(keys) == 1
    assert len(keys.pop()) >= 50


def test_a_lost_key_is_not_replaced(tmp_path):
    home = HomeDirectory(tmp_path)
    home.postgres_directory.mkdir()
    with pytest.raises(ImproperlyConfigured, match="Restore that file"):
        home.create_root_key()
    assert not home.key_file.exists()


def test_a_symlink_is_rejected_as_a_private_directory(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    with pytest.raises(ImproperlyConfigured, match="not a directory that you own"):
        create_private_directory(tmp_path / "link")


def test_database_url_is_read_as_libpq_reads_it():
    database = environment.parse_database_url(
        "postgres://ann:p%40ss+1@db.example:6432/bots?sslmode=require&connect_timeout=9"
    )
    expected = {"USER": "ann", "PASSWORD": "p@ss+1", "HOST": "db.example", "PORT": "6432", "NAME": "bots"}
    assert expected.items() <= database.items()
    assert {"sslmode": "require", "connect_timeout": "9", "keepalives": 1}.items() <= database["OPTIONS"].items()


@pytest.mark.parametrize(
    ("parse_url", "url"),
    [
        (environment.parse_database_url, "mysql://ann:hunter2@db.example/bots"),
        (environment.parse_database_url, "postgres://ann:hunter2@db.example"),
        (environment.parse_database_url, "postgres://ann:x@hunter2@db.example/bots"),
        (environment.parse_database_url, "postgres://ann:hunter2/x@db.example/bots"),
        (environment.parse_database_url, "postgres://ann:hunter2%zz@db.example/bots"),
        (environment.build_broker_url, "amqp://ann:hunter2@queue.example"),
        (environment.build_broker_url, "redis://:hunter2/x@queue.example"),
        (environment.build_broker_url, "redis://:hunter2@queue.example/first"),
        (environment.build_broker_url, "redis://queue.example?db=3&password=hunter2"),
        (environment.build_broker_url, "rediss://:hunter2@queue.example?ssl_cert_reqs=REQUIRED"),
    ],
)
def test_the_invalid_url_error_omits_the_password(parse_url, url):
    with pytest.raises(ImproperlyConfigured, match="_URL is not a valid") as raised:
        parse_url(url)
    assert "hunter2" not in str(raised.value)


def test_a_socket_url_keeps_its_password_and_database():
    url = environment.build_broker_url("unix://:secret@/run/redis.sock?db=3")
    assert url == "redis+socket://:secret@/run/redis.sock?virtual_host=3"


def test_tls_to_redis_checks_the_certificate():
    connection = kombu.Connection(environment.build_broker_url("rediss://queue.example:6380/0"))
    assert connection.ssl["ssl_cert_reqs"] == ssl.CERT_REQUIRED


def test_celery_environment_variables_do_not_configure_the_platform_app(tmp_path):
    (tmp_path / "host_config.py").write_text("task_default_queue = 'host'")
    variables = {f"CELERY_BROKER{suffix}_URL": "memory://" for suffix in ("", "_READ", "_WRITE")}
    variables |= {"CELERY_CONFIG_MODULE": "host_config", "PYTHONPATH": f"{tmp_path}:{ROOT}"}
    script = (
        "from botplatform.celery import app; "
        "print(app.conf.task_default_queue, app.connection_for_read().transport.driver_type, "
        "app.connection_for_write().transport.driver_type)"
    )

    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | variables, text=True)

    assert output.split() == ["shared", "redis", "redis"]
