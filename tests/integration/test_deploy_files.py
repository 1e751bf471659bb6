from configparser import ConfigParser

from tests.support.cluster import ROOT


def test_every_supervised_process_has_a_readable_home_directory():
    """Otherwise libpq, which looks there for a client certificate, fails every TLS connection."""
    supervisor = ConfigParser()
    supervisor.read(ROOT / "deploy/supervisor.conf")
    programs = [supervisor[name] for name in supervisor if name.startswith("program:")]
    systemd_lines = (ROOT / "deploy/systemd/botplatform-.service.d/common.conf").read_text().splitlines()

    assert {program["environment"] for program in programs} == {'HOME="/var/lib/botplatform"'}
    assert {"Environment=HOME=/var/lib/botplatform", "StateDirectory=botplatform"} <= set(systemd_lines)
