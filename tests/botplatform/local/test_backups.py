import json
import shutil


def test_restore_to_private_servers_is_atomic_and_pauses_the_platform(create_project_directory, tmp_path):
    source, target, backup = create_project_directory("old"), create_project_directory("new"), tmp_path / "backup"
    source.run_command("init")
    source.run_command("apply", "platform.toml")
    (source.home.path / "evidence").mkdir()
    (source.home.path / "evidence" / "receipt").write_text("paid")
    source.run_command("backup", str(backup))
    key = source.home.read_root_key()
    assert backup.stat().st_mode & 0o077 == 0
    assert key not in (backup / "backup.json").read_text()

    assert "another root key" in target.run_failing_command("restore", str(backup))
    truncated_backup = shutil.copytree(backup, tmp_path / "truncated")
    (truncated_backup / "database.dump").write_bytes((backup / "database.dump").read_bytes()[:-500])
    assert "unchanged" in target.run_failing_command("restore", str(truncated_backup), BOTPLATFORM_SECRET_KEY=key)
    restore_output = target.run_command("restore", str(backup), "--json", BOTPLATFORM_SECRET_KEY=key)

    assert json.loads(restore_output) == {"paused": True, "jobs": 0}
    assert (target.home.path / "evidence" / "receipt").read_text() == "paid"
    assert "not empty" in target.run_failing_command("restore", str(backup), BOTPLATFORM_SECRET_KEY=key)
