from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial")]

    operations = [
        # It refers to the old column. accounts.policy_version installs its replacement after `migrate`.
        migrations.RunSQL("DROP FUNCTION IF EXISTS accounts_change_stamp() CASCADE"),
        migrations.RenameField("platform", "stamp", "policy_version"),
    ]
