from typing import Any

from django.db import migrations, models

# Release 0.1.0 recorded the cause of a block only as the prefix of `pause_reason`.
PREFIX_BY_BLOCK_REASON = {
    "credential_rejected": "The service refused the account",
    "forbidden": "The service answered 403 to several jobs in a row",
    "missing_secret": "The account has no secret named",
    "invalid_secret": "A secret of the account cannot go in a header",
    "missing_config": "The account's config has no text named",
    "raised_by_bot": "The bot raised AccountBlocked",
}


def convert_pause_reasons(apps: Any, schema_editor: Any) -> None:
    accounts = apps.get_model("accounts", "Account").objects.using(schema_editor.connection.alias)
    for block_reason, prefix in PREFIX_BY_BLOCK_REASON.items():
        accounts.filter(pause_reason__startswith=prefix).update(block_reason=block_reason)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_standard_names")]

    operations = [
        migrations.AddField("account", "block_reason", models.TextField(db_default="", default="", editable=False)),
        migrations.RunPython(convert_pause_reasons, migrations.RunPython.noop),
    ]
