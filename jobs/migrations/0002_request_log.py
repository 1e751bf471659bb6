import json
import re
from typing import Any

import django.db.models.deletion
from django.db import migrations, models

UNSAFE_RESPONSE = re.compile(r"^send (\d+): (?:POST|PUT|PATCH|DELETE) .*: (\d{3})$", re.MULTILINE)
HTTPX_ERRORS = ("ConnectError", "ConnectTimeout", "ProxyError")


def record_accepted_requests(apps: Any, schema_editor: object) -> None:
    """Format version 1 kept the responses of an uncertain effect only as text."""
    for effect in apps.get_model("jobs", "Effect").objects.filter(status="uncertain").iterator():
        statuses = [int(status) for send, status in UNSAFE_RESPONSE.findall(effect.evidence) if int(send) == effect.sends]
        if any(200 <= status <= 299 or status == 303 for status in statuses):
            apps.get_model("jobs", "EffectRequest").objects.create(
                job_id=effect.job_id, effect=effect.name, number=0, status="accepted", has_key=True
            )


def move_caught_errors(apps: Any, schema_editor: object) -> None:
    """Format version 1 kept a send's error in `shape`, and replayed it if an effect or a child had come after it."""
    effects = apps.get_model("jobs", "Effect").objects
    failed_effects = effects.filter(status="not_applied").exclude(shape="")
    for effect in failed_effects.filter(decided_by="send").iterator():
        later_effects = effects.filter(job_id=effect.job_id, sent_at__gt=effect.sent_at).exclude(status="not_applied")
        children = apps.get_model("jobs", "Spawn").objects.filter(job_id=effect.job_id)
        if not (later_effects.exists() or children.filter(child__created_at__gt=effect.sent_at).exists()):
            continue
        name, argument, response = json.loads(effect.shape)
        value = ["value", json.dumps(argument), ""]
        attributes: dict[str, list] = {"wait" if name == "Throttled" else "reason": value}
        if response:
            attributes["response"] = ["response", *response, [], None]
        class_path = f"{'httpx' if name in HTTPX_ERRORS else 'botplatform.sdk.errors'}:{name}"
        error = json.dumps(["error", class_path, [value], attributes])
        apps.get_model("jobs", "CaughtError").objects.create(
            job_id=effect.job_id, name=effect.name, error=error, is_complete=True
        )
    failed_effects.update(shape="")


class Migration(migrations.Migration):

    dependencies = [
        ('jobs', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='approval',
            name='effect',
            field=models.TextField(db_default='', help_text="The effect's name. The first release left it empty."),
        ),
        migrations.AddField(
            model_name='effect',
            name='request_tracking',
            field=models.TextField(choices=[('complete', 'Complete'), ('off', 'Off'), ('unknown', 'Unknown')], db_default='unknown', help_text='Of the sends that are uncertain.'),
        ),
        migrations.RunSQL(
            "ALTER TABLE jobs_approval DROP CONSTRAINT jobs_approval_pkey, ADD PRIMARY KEY (job_id, action, effect)",
            state_operations=[
                migrations.AlterField(
                    model_name='approval',
                    name='pk',
                    field=models.CompositePrimaryKey('job', 'action', 'effect', blank=True, editable=False, primary_key=True, serialize=False),
                ),
            ],
        ),
        migrations.CreateModel(
            name='CaughtError',
            fields=[
                ('pk', models.CompositePrimaryKey('job', 'name', blank=True, editable=False, primary_key=True, serialize=False)),
                ('name', models.TextField(db_collation='C')),
                ('error', models.TextField(help_text='JSON; see jobs.execution.error_serialization.')),
                ('is_complete', models.BooleanField(help_text='Every argument and attribute could be stored.')),
                ('job', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='caught_errors', to='jobs.job')),
            ],
        ),
        migrations.CreateModel(
            name='Cost',
            fields=[
                ('pk', models.CompositePrimaryKey('job', 'name', blank=True, editable=False, primary_key=True, serialize=False)),
                ('name', models.TextField(db_collation='C', help_text='The same in each replay of one call.')),
                ('attempt', models.IntegerField()),
                ('amount', models.DecimalField(decimal_places=6, max_digits=20)),
                ('job', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='costs', to='jobs.job')),
            ],
        ),
        migrations.CreateModel(
            name='EffectRequest',
            fields=[
                ('pk', models.CompositePrimaryKey('job', 'effect', 'number', blank=True, editable=False, primary_key=True, serialize=False)),
                ('effect', models.TextField(db_collation='C', help_text="The effect's name.")),
                ('number', models.IntegerField(help_text="The suffix of its idempotency key. 0 stands for the bot's own clients.")),
                ('status', models.TextField(choices=[('uncertain', 'Uncertain'), ('accepted', 'Accepted'), ('rejected', 'Rejected'), ('cleared', 'Cleared')])),
                ('route', models.TextField()),
                ('digest', models.TextField()),
                ('digest_without_clock', models.TextField()),
                ('digest_without_nonces', models.TextField()),
                ('has_key', models.BooleanField(help_text='Null if its content could not be observed.', null=True)),
                ('job', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='effect_requests', to='jobs.job')),
            ],
        ),
        migrations.RunPython(record_accepted_requests),
        migrations.RunPython(move_caught_errors),
    ]
