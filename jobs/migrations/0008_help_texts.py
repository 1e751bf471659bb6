import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_standard_names"),
        ("jobs", "0007_standard_names"),
    ]

    # Only help_text changes, so no SQL is run.
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="accountstate",
                    name="name_digest",
                    field=models.TextField(help_text="A digest, because the name may contain personal data."),
                ),
                migrations.AlterField(
                    model_name="activity",
                    name="detail",
                    field=models.TextField(
                        db_collation="C", help_text="A Reason; for successes, the completion time bucket."
                    ),
                ),
                migrations.AlterField(
                    model_name="activity",
                    name="measure",
                    field=models.TextField(
                        db_collation="C", help_text="submitted, queue_age, or the state that jobs entered."
                    ),
                ),
                migrations.AlterField(
                    model_name="activity",
                    name="seconds",
                    field=models.FloatField(db_default=0, help_text="Total duration of the attempts."),
                ),
                migrations.AlterField(
                    model_name="alert",
                    name="is_raised",
                    field=models.BooleanField(
                        default=False, help_text="False until the rule has matched for its pending_seconds."
                    ),
                ),
                migrations.AlterField(
                    model_name="alert",
                    name="recipient",
                    field=models.TextField(help_text="An additional email address to notify."),
                ),
                migrations.AlterField(
                    model_name="alertnotification",
                    name="destination",
                    field=models.TextField(help_text="A keyed digest of its URL, which may contain a password."),
                ),
                migrations.AlterField(
                    model_name="alertnotification",
                    name="recipient",
                    field=models.TextField(help_text="An email address that replaces the URL's recipients."),
                ),
                migrations.AlterField(
                    model_name="approval",
                    name="effect",
                    field=models.TextField(
                        db_default="", help_text="The effect's name. Empty in rows of release 0.1.0."
                    ),
                ),
                migrations.AlterField(
                    model_name="attempt",
                    name="state",
                    field=models.TextField(help_text="The job's state after this attempt."),
                ),
                migrations.AlterField(
                    model_name="breaker",
                    name="failures",
                    field=models.IntegerField(default=0, help_text="Consecutive failures."),
                ),
                migrations.AlterField(
                    model_name="breaker",
                    name="host",
                    field=models.TextField(
                        default="", help_text="Host of the accounts' base_url. Empty if they use the service's."
                    ),
                ),
                migrations.AlterField(
                    model_name="breaker",
                    name="last_error",
                    field=models.TextField(
                        default="", help_text="An HTTP status or an exception class name, never a message."
                    ),
                ),
                migrations.AlterField(
                    model_name="caughterror",
                    name="error",
                    field=models.TextField(help_text="The exception, serialized as JSON."),
                ),
                migrations.AlterField(
                    model_name="cost",
                    name="name",
                    field=models.TextField(db_collation="C", help_text="Identifies the ctx.cost call across replays."),
                ),
                migrations.AlterField(
                    model_name="databaseidentity",
                    name="system_identifier",
                    field=models.BigIntegerField(help_text="Null if the provider does not expose it.", null=True),
                ),
                migrations.AlterField(
                    model_name="databaseidentity",
                    name="table_oid",
                    field=models.BigIntegerField(
                        help_text="OID of jobs_job. It changes if a dump is loaded into the same database."
                    ),
                ),
                migrations.AlterField(
                    model_name="databaseidentity",
                    name="timeline",
                    field=models.TextField(help_text="Null if the provider does not expose it.", null=True),
                ),
                migrations.AlterField(
                    model_name="effect",
                    name="attempt",
                    field=models.IntegerField(help_text="Number of the attempt that recorded the last intent."),
                ),
                migrations.AlterField(
                    model_name="effect",
                    name="authorization",
                    field=models.TextField(help_text="Name of the authorization that allowed the last intent."),
                ),
                migrations.AlterField(
                    model_name="effect",
                    name="evidence",
                    field=models.TextField(db_default="", help_text="Log of requests and responses, without secrets."),
                ),
                migrations.AlterField(
                    model_name="effect",
                    name="key",
                    field=models.TextField(help_text="The idempotency key passed to send and reconcile."),
                ),
                migrations.AlterField(
                    model_name="effect",
                    name="request_tracking",
                    field=models.TextField(
                        choices=[("complete", "Complete"), ("off", "Off"), ("unknown", "Unknown")],
                        db_default="unknown",
                        help_text="Whether the requests of the uncertain sends were recorded.",
                    ),
                ),
                migrations.AlterField(
                    model_name="effect",
                    name="result",
                    field=models.TextField(
                        help_text="JSON. Null on a confirmed effect if it could not be stored.", null=True
                    ),
                ),
                migrations.AlterField(
                    model_name="effect",
                    name="sends",
                    field=models.IntegerField(help_text="Number of intents, which is also the number of the last one."),
                ),
                migrations.AlterField(
                    model_name="effect",
                    name="uncertain_since",
                    field=models.DateTimeField(
                        help_text="Time of the first intent whose outcome is unknown.", null=True
                    ),
                ),
                migrations.AlterField(
                    model_name="effect",
                    name="unknown_count",
                    field=models.IntegerField(db_default=0, help_text="Number of inconclusive reconcile calls."),
                ),
                migrations.AlterField(
                    model_name="evidence",
                    name="attempt",
                    field=models.IntegerField(help_text="Number of the attempt that saved it."),
                ),
                migrations.AlterField(
                    model_name="evidence",
                    name="content_type",
                    field=models.TextField(help_text="Supplied by the bot: untrusted when serving the file."),
                ),
                migrations.AlterField(
                    model_name="evidence",
                    name="path",
                    field=models.TextField(help_text="Relative to `store`.", unique=True),
                ),
                migrations.AlterField(
                    model_name="evidence",
                    name="store",
                    field=models.TextField(db_default="", help_text="URL of the store that contains the file."),
                ),
                migrations.AlterField(
                    model_name="evidence",
                    name="stored",
                    field=models.BooleanField(
                        default=False,
                        help_text="False until the file is written. "
                        "The row is inserted first, so a crash leaves no orphan file.",
                    ),
                ),
                migrations.AlterField(
                    model_name="idempotencykey",
                    name="digest",
                    field=models.UUIDField(
                        help_text="Digest of the bot, the account and the key.", primary_key=True, serialize=False
                    ),
                ),
                migrations.AlterField(
                    model_name="job",
                    name="attempts",
                    field=models.IntegerField(db_default=0, help_text="Executions that count against max_attempts."),
                ),
                migrations.AlterField(
                    model_name="job",
                    name="deferral_count",
                    field=models.IntegerField(
                        db_default=0, help_text="Consecutive executions that were deferred without progress."
                    ),
                ),
                migrations.AlterField(
                    model_name="job",
                    name="detail",
                    field=models.TextField(
                        db_default="", help_text="A message that explains `reason`. It may quote the payload."
                    ),
                ),
                migrations.AlterField(
                    model_name="job",
                    name="execution_count",
                    field=models.IntegerField(db_default=0, help_text="Number of claims. It numbers the Attempt rows."),
                ),
                migrations.AlterField(
                    model_name="job",
                    name="not_before",
                    field=models.DateTimeField(
                        help_text="The run_at of the submission. It also applies to a retry.", null=True
                    ),
                ),
                migrations.AlterField(
                    model_name="job",
                    name="payload_metadata",
                    field=models.TextField(
                        db_default="", help_text="Type metadata that restores the validated payload."
                    ),
                ),
                migrations.AlterField(
                    model_name="job",
                    name="reported_end",
                    field=models.DateTimeField(help_text="The ended_at last reported to its parent.", null=True),
                ),
                migrations.AlterField(
                    model_name="job",
                    name="result_metadata",
                    field=models.TextField(db_default="", help_text="Type metadata of the result."),
                ),
                migrations.AlterField(
                    model_name="job",
                    name="resume_requested",
                    field=models.BooleanField(
                        db_default=False, help_text="A signal arrived or its children ended while it was running."
                    ),
                ),
                migrations.AlterField(
                    model_name="job",
                    name="run_at",
                    field=models.DateTimeField(
                        help_text="When it becomes ready. Null if it is not waiting for a time.", null=True
                    ),
                ),
                migrations.AlterField(
                    model_name="oauthtokens",
                    name="access_source",
                    field=models.TextField(
                        default="", help_text="Digest of the secrets and settings used to obtain `access`."
                    ),
                ),
                migrations.AlterField(
                    model_name="oauthtokens",
                    name="refresh",
                    field=models.TextField(
                        default="", help_text="Encrypted. The rotated refresh token, which replaces the secret."
                    ),
                ),
                migrations.AlterField(
                    model_name="oauthtokens",
                    name="refresh_source",
                    field=models.TextField(default="", help_text="Digest of the secret that `refresh` replaces."),
                ),
                migrations.AlterField(
                    model_name="oauthtokens",
                    name="refresher",
                    field=models.TextField(default="", help_text="Holder of the refresh lock, until refresher_until."),
                ),
                migrations.AlterField(
                    model_name="oauthtokens",
                    name="secret",
                    field=models.OneToOneField(
                        help_text="The refresh_token secret if there is one, else client_secret.",
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="accounts.secret",
                    ),
                ),
                migrations.AlterField(
                    model_name="restore",
                    name="cause",
                    field=models.TextField(
                        db_default="",
                        help_text="The identity change that was detected. Empty if declared with after_restore.",
                    ),
                ),
                migrations.AlterField(
                    model_name="schedule",
                    name="next_run_at",
                    field=models.DateTimeField(editable=False, help_text="Maintained by the dispatcher.", null=True),
                ),
                migrations.AlterField(
                    model_name="schedule",
                    name="planned_for",
                    field=models.TextField(
                        db_default="",
                        editable=False,
                        help_text="The cron and timezone that next_run_at was computed from.",
                    ),
                ),
                migrations.AlterField(
                    model_name="schedulerun",
                    name="missed",
                    field=models.IntegerField(
                        default=0, help_text="Number of later due times, missed in an outage, that this run replaces."
                    ),
                ),
                migrations.AlterField(
                    model_name="signal",
                    name="data",
                    field=models.TextField(help_text="JSON. Null once a held wait has consumed it.", null=True),
                ),
                migrations.AlterField(
                    model_name="signal",
                    name="digest",
                    field=models.TextField(help_text="Digest of `data`, to detect a duplicate."),
                ),
                migrations.AlterField(
                    model_name="signal",
                    name="metadata",
                    field=models.TextField(db_default="", help_text="Type metadata of `data`."),
                ),
                migrations.AlterField(
                    model_name="spawn",
                    name="awaited",
                    field=models.BooleanField(
                        default=False, help_text="A join waits for the child, whose end is not yet reported."
                    ),
                ),
                migrations.AlterField(
                    model_name="spawn",
                    name="result_metadata",
                    field=models.TextField(db_default="", help_text="Type metadata of `result`."),
                ),
                migrations.AlterField(
                    model_name="statecount",
                    name="entered_at",
                    field=models.DateTimeField(help_text="When a job last entered this state.", null=True),
                ),
                migrations.AlterField(
                    model_name="step",
                    name="type_metadata",
                    field=models.TextField(help_text="Restores the Python types of `result`."),
                ),
                migrations.AlterField(
                    model_name="unprocessedeventrange",
                    name="horizon",
                    field=models.BigIntegerField(
                        help_text="Only a transaction older than this one can still fill the gap."
                    ),
                ),
                migrations.AlterField(
                    model_name="wait",
                    name="prompt",
                    field=models.TextField(
                        default="", help_text="Shown to the sender of the signal. It may quote the payload."
                    ),
                ),
                migrations.AlterField(
                    model_name="wait",
                    name="until",
                    field=models.DateTimeField(help_text="Null if there is no timeout.", null=True),
                ),
            ]
        )
    ]
