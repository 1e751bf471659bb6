import django.contrib.postgres.fields
import django.contrib.postgres.fields.ranges
import django.db.models.deletion
import django.db.models.functions.comparison
import django.db.models.functions.datetime
import django.db.models.functions.text
import django.db.models.lookups
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Alert',
            fields=[
                ('key', models.TextField(primary_key=True, serialize=False)),
                ('title', models.TextField()),
                ('recipient', models.TextField(help_text='An address that is told too.')),
                ('since', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('is_raised', models.BooleanField(default=False, help_text='False until it has lasted long enough to be told.')),
            ],
        ),
        migrations.CreateModel(
            name='Heartbeat',
            fields=[
                ('role', models.TextField(primary_key=True, serialize=False)),
                ('at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='Hold',
            fields=[
                ('pk', models.CompositePrimaryKey('scope', 'reason', blank=True, editable=False, primary_key=True, serialize=False)),
                ('scope', models.TextField(help_text='account:ID or service:ID')),
                ('reason', models.TextField()),
                ('until', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='IdempotencyKey',
            fields=[
                ('digest', models.UUIDField(help_text='Of the bot, the account and the key.', primary_key=True, serialize=False)),
                ('payload_digest', models.UUIDField()),
                ('job_id', models.UUIDField()),
            ],
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.UUIDField(primary_key=True, serialize=False)),
                ('position', models.BigIntegerField(help_text='The order of submission.')),
                ('bot', models.TextField()),
                ('version', models.IntegerField()),
                ('key', models.TextField()),
                ('key_digest', models.UUIDField()),
                ('payload', models.TextField(help_text='JSON, as the caller sent it.')),
                ('owner', models.TextField()),
                ('purpose', models.TextField()),
                ('correlation_id', models.TextField()),
                ('priority', models.IntegerField(db_default=0)),
                ('not_before', models.DateTimeField(help_text="The caller's run_at, which a retry keeps to.", null=True)),
                ('deadline', models.DateTimeField(null=True)),
                ('max_attempts', models.IntegerField()),
                ('first_delay', models.FloatField()),
                ('longest_delay', models.FloatField()),
                ('state', models.TextField(choices=[('queued', 'queued'), ('running', 'running'), ('waiting', 'waiting'), ('retryable', 'retryable'), ('review', 'review'), ('succeeded', 'succeeded'), ('failed', 'failed'), ('cancelled', 'cancelled')])),
                ('reason', models.TextField(db_default='')),
                ('detail', models.TextField(db_default='', help_text='The reason in words. It may quote the payload.')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('changed_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('ended_at', models.DateTimeField(null=True)),
                ('purged_at', models.DateTimeField(null=True)),
                ('run_at', models.DateTimeField(help_text='When it next falls due. Empty: not by the clock.', null=True)),
                ('ready', models.BooleanField(db_default=False, help_text='Due, and not yet offered.')),
                ('slot_until', models.DateTimeField(help_text='It counts against concurrency limits until then.', null=True)),
                ('offer_token', models.UUIDField(null=True)),
                ('offered_at', models.DateTimeField(null=True)),
                ('offer_expires_at', models.DateTimeField(null=True)),
                ('offers', models.IntegerField(db_default=0, help_text='Messages published so far.')),
                ('lease_id', models.UUIDField(null=True)),
                ('lease_expires_at', models.DateTimeField(null=True)),
                ('worker', models.TextField(db_default='')),
                ('worker_version', models.TextField(db_default='')),
                ('starts', models.IntegerField(db_default=0, help_text='Claims so far; it numbers the Attempt rows.')),
                ('attempts', models.IntegerField(db_default=0, help_text='Those that count against max_attempts.')),
                ('lost_leases', models.IntegerField(db_default=0)),
                ('holdups', models.IntegerField(db_default=0, help_text='Starts in a row that were held back without progress.')),
                ('held_since', models.DateTimeField(null=True)),
                ('cancel_requested', models.BooleanField(db_default=False)),
                ('reported_end', models.DateTimeField(help_text='The ended_at that its parent was last told of.', null=True)),
                ('woken', models.BooleanField(db_default=False, help_text='What it waits for came while it was parking.')),
                ('account', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='jobs', to='accounts.account')),
                ('authorization', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.PROTECT, to='accounts.authorization')),
                ('parent', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='jobs.job')),
            ],
            options={
                'permissions': [('operate_job', 'Can cancel, retry, resolve and answer jobs'), ('approve_job', 'Can approve and refuse actions'), ('view_job_data', 'Can view keys, payloads, results, errors, notes and evidence')],
            },
        ),
        migrations.CreateModel(
            name='Notice',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('destination', models.TextField(help_text='A keyed digest of its URL, which may hold a password.')),
                ('recipient', models.TextField(help_text="An address to write to instead of the URL's own.")),
                ('title', models.TextField()),
                ('body', models.TextField()),
                ('is_clearing', models.BooleanField()),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('due_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('failures', models.IntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name='OAuthTokens',
            fields=[
                ('secret', models.OneToOneField(help_text='refresh_token, or without one, client_secret.', on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='accounts.secret')),
                ('access', models.TextField(default='', help_text='Encrypted.')),
                ('access_source', models.TextField(default='', help_text='A digest of the secrets and settings that it is from.')),
                ('renew_at', models.DateTimeField(null=True)),
                ('refresh', models.TextField(default='', help_text='Encrypted. It succeeds the secret, which is then spent.')),
                ('refresh_source', models.TextField(default='', help_text='A digest of that secret.')),
                ('refresher', models.TextField(default='', help_text='Who alone may ask for tokens, until refresher_until.')),
                ('refresher_until', models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Pace',
            fields=[
                ('scope', models.TextField(primary_key=True, serialize=False)),
                ('next_at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='QuotaUse',
            fields=[
                ('pk', models.CompositePrimaryKey('scope', 'period', 'expires_at', blank=True, editable=False, primary_key=True, serialize=False)),
                ('scope', models.TextField()),
                ('period', models.IntegerField()),
                ('expires_at', models.DateTimeField()),
                ('calls', models.IntegerField()),
            ],
        ),
        migrations.CreateModel(
            name='Refusals',
            fields=[
                ('account', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='refusals', serialize=False, to='accounts.account')),
                ('status', models.IntegerField()),
                ('job_ids', django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), size=None)),
            ],
        ),
        migrations.CreateModel(
            name='Restore',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('since', models.DateTimeField()),
                ('at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('is_open', models.BooleanField(default=True, help_text='Work has not been resumed yet.')),
            ],
        ),
        migrations.CreateModel(
            name='SmokeTest',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('queue', models.TextField()),
                ('asked_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('published', models.BooleanField(default=False)),
                ('answered_at', models.DateTimeField(null=True)),
                ('worker', models.TextField(default='')),
                ('worker_version', models.TextField(default='')),
            ],
        ),
        migrations.CreateModel(
            name='Tally',
            fields=[
                ('pk', models.CompositePrimaryKey('account_id', 'bot', 'state', blank=True, editable=False, primary_key=True, serialize=False)),
                ('account_id', models.BigIntegerField()),
                ('bot', models.TextField()),
                ('state', models.TextField()),
                ('jobs', models.BigIntegerField()),
                ('entered_at', models.DateTimeField(help_text='When a job last came into this state.', null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Uncounted',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('ids', django.contrib.postgres.fields.ranges.BigIntegerRangeField()),
                ('horizon', models.BigIntegerField(help_text='Only a transaction older than this one can still fill a hole.')),
            ],
        ),
        migrations.CreateModel(
            name='Worker',
            fields=[
                ('name', models.TextField(primary_key=True, serialize=False)),
                ('version', models.TextField()),
                ('pool', models.TextField()),
                ('slots', models.IntegerField()),
                ('queues', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
                ('bots', models.JSONField(help_text='{"name@version": {"timeout": seconds, "batch": jobs}}')),
                ('draining', models.BooleanField(default=False)),
                ('started_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('alive_until', models.DateTimeField(help_text='A worker that stops cleanly removes its row.')),
            ],
        ),
        migrations.CreateModel(
            name='AccountState',
            fields=[
                ('pk', models.CompositePrimaryKey('account', 'name_digest', blank=True, editable=False, primary_key=True, serialize=False)),
                ('name_digest', models.TextField(help_text='A name may be built from personal data.')),
                ('ciphertext', models.TextField()),
                ('changed_at', models.DateTimeField(auto_now=True)),
                ('account', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='state', to='accounts.account')),
            ],
        ),
        migrations.CreateModel(
            name='Activity',
            fields=[
                ('pk', models.CompositePrimaryKey('scope', 'start', 'bot', 'measure', 'detail', blank=True, editable=False, primary_key=True, serialize=False)),
                ('scope', models.TextField(db_collation='C', help_text='account:ID, service:ID or customer:ID')),
                ('start', models.DateTimeField()),
                ('bot', models.TextField(db_collation='C')),
                ('measure', models.TextField(db_collation='C', help_text='submitted, queue_age, or the state that jobs came into.')),
                ('detail', models.TextField(db_collation='C', help_text='A Reason; for successes, the class of completion time.')),
                ('jobs', models.BigIntegerField(db_default=0)),
                ('attempts', models.BigIntegerField(db_default=0)),
                ('seconds', models.FloatField(db_default=0, help_text='That those attempts took.')),
                ('cost', models.DecimalField(db_default=0, decimal_places=6, max_digits=30)),
                ('peak', models.FloatField(db_default=0, help_text='The highest sample of queue_age.')),
            ],
            options={
                'indexes': [models.Index(fields=['start'], name='activity_by_start')],
            },
        ),
        migrations.CreateModel(
            name='Breaker',
            fields=[
                ('pk', models.CompositePrimaryKey('service', 'host', blank=True, editable=False, primary_key=True, serialize=False)),
                ('host', models.TextField(default='', help_text="Of the accounts' own base_url. Empty: they use the service's.")),
                ('failures', models.IntegerField(default=0, help_text='In a row.')),
                ('opened_at', models.DateTimeField(null=True)),
                ('probe_at', models.DateTimeField(null=True)),
                ('cooldown', models.FloatField(default=0)),
                ('closed_at', models.DateTimeField(null=True)),
                ('service', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='breakers', to='accounts.service')),
            ],
        ),
        migrations.CreateModel(
            name='Attempt',
            fields=[
                ('pk', models.CompositePrimaryKey('job', 'number', blank=True, editable=False, primary_key=True, serialize=False)),
                ('number', models.IntegerField()),
                ('worker', models.TextField()),
                ('worker_version', models.TextField()),
                ('bot_version', models.IntegerField()),
                ('started_at', models.DateTimeField()),
                ('ended_at', models.DateTimeField()),
                ('state', models.TextField(help_text='The state that it left the job in.')),
                ('category', models.TextField(help_text='A Reason, or empty after a success.')),
                ('counted', models.BooleanField()),
                ('cost', models.DecimalField(decimal_places=6, max_digits=20)),
                ('error', models.TextField(help_text='Message and traceback, without secrets. It may quote the payload.')),
                ('job', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='history', to='jobs.job')),
            ],
        ),
        migrations.CreateModel(
            name='Approval',
            fields=[
                ('pk', models.CompositePrimaryKey('job', 'action', blank=True, editable=False, primary_key=True, serialize=False)),
                ('action', models.TextField()),
                ('asked_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('approved_by', models.TextField(db_default='')),
                ('job', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='approvals', to='jobs.job')),
            ],
        ),
        migrations.CreateModel(
            name='Note',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('actor', models.TextField()),
                ('action', models.TextField()),
                ('text', models.TextField()),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='notes', to='jobs.job')),
            ],
        ),
        migrations.AddField(
            model_name='job',
            name='restore',
            field=models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='jobs.restore'),
        ),
        migrations.CreateModel(
            name='Schedule',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, unique=True)),
                ('enabled', models.BooleanField(default=True)),
                ('pruned', models.BooleanField(default=False, editable=False, help_text='Disabled by apply --prune, not by a person: apply may enable it.')),
                ('bot', models.CharField(max_length=100)),
                ('cron', models.CharField(max_length=200)),
                ('timezone', models.CharField(default='UTC', max_length=100)),
                ('payload', models.JSONField(blank=True, default=dict)),
                ('overlap', models.CharField(choices=[('skip', 'Skip'), ('allow', 'Allow')], default='skip', max_length=10)),
                ('paused', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False)),
                ('next_run_at', models.DateTimeField(editable=False, help_text="The dispatcher's; see jobs.schedules.", null=True)),
                ('planned_for', models.TextField(db_default='', editable=False, help_text='The cron and zone behind next_run_at.')),
                ('account', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='schedules', to='accounts.account')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='ScheduleRun',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('due_at', models.DateTimeField()),
                ('fired_at', models.DateTimeField(db_index=True)),
                ('outcome', models.TextField(choices=[('submitted', 'Submitted'), ('skipped', 'Skipped'), ('refused', 'Refused')])),
                ('detail', models.TextField(default='', help_text='Why it was skipped or refused.')),
                ('missed', models.IntegerField(default=0, help_text='Later times, missed in an outage, that it also stands for.')),
                ('actor', models.TextField()),
                ('may_overlap', models.BooleanField(default=False, help_text='Its job had not ended when a later one was submitted.')),
                ('job', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='jobs.job')),
                ('schedule', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='jobs.schedule')),
            ],
        ),
        migrations.CreateModel(
            name='Signal',
            fields=[
                ('pk', models.CompositePrimaryKey('job', 'name', blank=True, editable=False, primary_key=True, serialize=False)),
                ('name', models.TextField(db_collation='C')),
                ('data', models.TextField(help_text='JSON. Empty once a held wait has used it.', null=True)),
                ('digest', models.TextField(help_text='Of the data, to recognise a repeat.')),
                ('actor', models.TextField()),
                ('sent_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('job', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='signals', to='jobs.job')),
            ],
        ),
        migrations.CreateModel(
            name='Step',
            fields=[
                ('pk', models.CompositePrimaryKey('job', 'name', blank=True, editable=False, primary_key=True, serialize=False)),
                ('name', models.TextField(db_collation='C')),
                ('attempt', models.IntegerField()),
                ('result', models.TextField(help_text='JSON.')),
                ('shape', models.TextField(help_text='The Python types that JSON lost; see jobs.execution.saved.')),
                ('seconds', models.FloatField()),
                ('saved_at', models.DateTimeField()),
                ('job', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='steps', to='jobs.job')),
            ],
        ),
        migrations.CreateModel(
            name='Wait',
            fields=[
                ('pk', models.CompositePrimaryKey('job', 'name', blank=True, editable=False, primary_key=True, serialize=False)),
                ('name', models.TextField(db_collation='C')),
                ('kind', models.TextField(choices=[('sleep', 'Sleep'), ('signal', 'Signal'), ('held', 'Held')])),
                ('status', models.TextField(choices=[('open', 'Open'), ('answered', 'Answered'), ('elapsed', 'Elapsed')], default='open')),
                ('prompt', models.TextField(default='', help_text='For whoever is to send the signal. It may quote the payload.')),
                ('began_at', models.DateTimeField()),
                ('until', models.DateTimeField(help_text='Empty: no timeout.', null=True)),
                ('job', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='waits', to='jobs.job')),
            ],
        ),
        migrations.CreateModel(
            name='Spawn',
            fields=[
                ('child', models.OneToOneField(db_constraint=False, on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='origin', serialize=False, to='jobs.job')),
                ('name', models.TextField()),
                ('code', models.TextField(help_text="Fingerprint of the parent's code.")),
                ('awaited', models.BooleanField(default=False, help_text='A join waits for it, and has not been told of its end.')),
                ('state', models.TextField(default='', help_text='Empty until a join has returned it.')),
                ('reason', models.TextField(default='')),
                ('result', models.TextField(help_text='JSON.', null=True)),
                ('job', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.CASCADE, related_name='spawns', to='jobs.job')),
            ],
        ),
        migrations.CreateModel(
            name='Evidence',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('attempt', models.IntegerField(help_text='The start that saved it.')),
                ('name', models.TextField()),
                ('content_type', models.TextField(help_text='As the bot gave it: not to be trusted when serving the file.')),
                ('size', models.IntegerField()),
                ('sha256', models.TextField()),
                ('path', models.TextField(help_text='In jobs.evidence.storage().', unique=True)),
                ('stored', models.BooleanField(default=False, help_text='The row comes first, so that no crash leaves a stray file.')),
                ('saved_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('job', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.PROTECT, related_name='evidence', to='jobs.job')),
            ],
            options={
                'verbose_name_plural': 'evidence',
                'indexes': [models.Index(condition=models.Q(('name', '')), fields=['job'], name='evidence_purged')],
            },
        ),
        migrations.CreateModel(
            name='Effect',
            fields=[
                ('pk', models.CompositePrimaryKey('job', 'name', blank=True, editable=False, primary_key=True, serialize=False)),
                ('name', models.TextField(db_collation='C')),
                ('action', models.TextField()),
                ('key', models.TextField(help_text='What send and reconcile are given.')),
                ('status', models.TextField(choices=[('uncertain', 'Uncertain'), ('confirmed', 'Confirmed'), ('not_applied', 'Not Applied')])),
                ('sends', models.IntegerField(help_text='Intents so far; it identifies the last one.')),
                ('attempt', models.IntegerField(help_text='The start that made the last intent.')),
                ('code', models.TextField(help_text="Fingerprint of the bot's code at the last intent.")),
                ('authorization', models.TextField(help_text='The name of the one that allowed the last intent.')),
                ('recoverable', models.BooleanField(help_text='It has a reconcile, or is idempotent.')),
                ('sent_at', models.DateTimeField()),
                ('in_flight_until', models.DateTimeField(help_text='The last intent plus timeout.')),
                ('settles_at', models.DateTimeField(help_text='The last intent plus timeout and settle.')),
                ('doubted_since', models.DateTimeField(help_text='The first intent that is still in doubt.', null=True)),
                ('unknowns', models.IntegerField(db_default=0, help_text='Times that reconcile could not tell.')),
                ('decided_by', models.TextField(db_default='', help_text='send, reconcile or operator.')),
                ('result', models.TextField(help_text='JSON. Empty on a confirmed effect if it could not be stored.', null=True)),
                ('shape', models.TextField(db_default='')),
                ('evidence', models.TextField(db_default='', help_text='The requests and answers seen, without secrets.')),
                ('changed_at', models.DateTimeField()),
                ('job', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='effects', to='jobs.job')),
            ],
            options={
                'constraints': [models.CheckConstraint(condition=models.Q(models.Q(('doubted_since__isnull', False), ('status', 'uncertain')), models.Q(('doubted_since__isnull', True), ('status__in', ['confirmed', 'not_applied'])), _connector='OR'), name='only_uncertain_effect_is_doubted'), models.CheckConstraint(condition=models.Q(('status', 'confirmed'), ('result__isnull', True), _connector='OR'), name='only_confirmed_effect_has_result')],
            },
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(models.F('account'), models.OrderBy(models.F('priority'), descending=True), models.F('position'), condition=models.Q(('ready', True)), name='job_ready'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('slot_until__isnull', False)), fields=['account'], name='job_slots'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('ended_at__isnull', False), ('purged_at', None)), fields=['authorization', 'ended_at', 'account'], name='job_kept'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('purged_at__isnull', False)), fields=['account'], name='job_purged'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('run_at__isnull', False)), fields=['run_at'], name='job_due'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('reason', ''), _negated=True), fields=['reason', 'bot', 'version'], name='job_by_reason'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(django.db.models.functions.text.Left('correlation_id', 200), condition=models.Q(('correlation_id', django.db.models.functions.comparison.Cast('id', models.TextField())), _negated=True), name='job_correlated'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('woken', True), models.Q(('ended_at__isnull', False), ('parent__isnull', False), models.Q(('reported_end__isnull', True), ('reported_end__lt', models.F('ended_at')), ('reported_end__gt', models.F('ended_at')), _connector='OR')), _connector='OR'), fields=['ended_at'], name='job_news'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('deadline__isnull', False), ('ended_at', None)), fields=['deadline'], name='job_deadline'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.CheckConstraint(condition=models.Q(('state__in', ['queued', 'running', 'waiting', 'retryable', 'review', 'succeeded', 'failed', 'cancelled'])), name='job_state_known'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('lease_expires_at__isnull', False), ('lease_id__isnull', False), ('state', 'running')), models.Q(models.Q(('state', 'running'), _negated=True), ('lease_id__isnull', True)), _connector='OR'), name='only_running_job_has_lease'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('offer_token__isnull', True), ('ready', False), ('run_at__isnull', True)), ('state__in', ['queued', 'waiting', 'retryable']), _connector='OR'), name='only_pending_job_is_dispatched'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.CheckConstraint(condition=django.db.models.lookups.Exact(models.Q(('ended_at__isnull', False)), models.Q(('state__in', ['succeeded', 'failed', 'cancelled']))), name='only_ended_job_has_end'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.CheckConstraint(condition=models.Q(('attempts__gte', 0), ('attempts__lte', models.F('max_attempts'))), name='attempts_within_ceiling'),
        ),
        migrations.AddIndex(
            model_name='schedulerun',
            index=models.Index(condition=models.Q(('may_overlap', True)), fields=['schedule'], name='run_may_overlap'),
        ),
        migrations.AddConstraint(
            model_name='schedulerun',
            constraint=models.UniqueConstraint(fields=('schedule', 'due_at'), name='one_run_per_time'),
        ),
        migrations.AddIndex(
            model_name='spawn',
            index=models.Index(condition=models.Q(('awaited', True)), fields=['job'], name='spawn_awaited'),
        ),
    ]
