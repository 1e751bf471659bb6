import django.contrib.postgres.fields
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Customer',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('concurrency', models.PositiveIntegerField(blank=True, help_text='Jobs at once. Empty: no limit.', null=True)),
                ('paused', models.BooleanField(default=False)),
                ('pause_reason', models.TextField(blank=True, default='')),
                ('name', models.CharField(max_length=100, unique=True)),
                ('enabled', models.BooleanField(default=True)),
                ('pruned', models.BooleanField(default=False, editable=False, help_text='Disabled by apply --prune, not by a person: apply may enable it.')),
            ],
            options={
                'abstract': False,
                'constraints': [models.CheckConstraint(condition=models.Q(('concurrency__gt', 0)), name='customer_concurrency_above_zero')],
            },
        ),
        migrations.CreateModel(
            name='Confinement',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('user', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='confinement', to=settings.AUTH_USER_MODEL)),
                ('customers', models.ManyToManyField(blank=True, related_name='+', to='accounts.customer')),
            ],
        ),
        migrations.CreateModel(
            name='Platform',
            fields=[
                ('concurrency', models.PositiveIntegerField(blank=True, help_text='Jobs at once. Empty: no limit.', null=True)),
                ('paused', models.BooleanField(default=False)),
                ('pause_reason', models.TextField(blank=True, default='')),
                ('id', models.PositiveSmallIntegerField(default=1, editable=False, primary_key=True, serialize=False)),
                ('stamp', models.TextField(default='', editable=False)),
            ],
            options={
                'permissions': [('pause_work', 'Can pause and resume accounts, services, customers, schedules and the platform')],
                'abstract': False,
                'constraints': [models.CheckConstraint(condition=models.Q(('concurrency__gt', 0)), name='platform_concurrency_above_zero'), models.CheckConstraint(condition=models.Q(('id', 1)), name='one_platform')],
            },
        ),
        migrations.CreateModel(
            name='Service',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('concurrency', models.PositiveIntegerField(blank=True, help_text='Jobs at once. Empty: no limit.', null=True)),
                ('paused', models.BooleanField(default=False)),
                ('pause_reason', models.TextField(blank=True, default='')),
                ('name', models.CharField(max_length=100, unique=True)),
                ('enabled', models.BooleanField(default=True)),
                ('pruned', models.BooleanField(default=False, editable=False, help_text='Disabled by apply --prune, not by a person: apply may enable it.')),
                ('base_url', models.TextField(blank=True, default='')),
                ('auth', models.JSONField(blank=True, default=dict, help_text='Templates that name secrets; never a secret.')),
                ('allowed_hosts', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, help_text="Hosts that ctx.http may call, beside base_url's.", size=None)),
                ('idempotency_header', models.TextField(blank=True, default='')),
                ('rate', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, help_text='Such as "100/10s" and "250000/day".', size=None)),
                ('breaker_failures', models.PositiveIntegerField(default=5)),
                ('breaker_cooldown', models.FloatField(default=30)),
            ],
            options={
                'abstract': False,
                'constraints': [models.CheckConstraint(condition=models.Q(('concurrency__gt', 0)), name='service_concurrency_above_zero'), models.CheckConstraint(condition=models.Q(('breaker_cooldown__gt', 0), ('breaker_failures__gt', 0)), name='breaker_above_zero')],
            },
        ),
        migrations.CreateModel(
            name='Account',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('paused', models.BooleanField(default=False)),
                ('pause_reason', models.TextField(blank=True, default='')),
                ('name', models.CharField(max_length=100, unique=True)),
                ('enabled', models.BooleanField(default=True)),
                ('pruned', models.BooleanField(default=False, editable=False, help_text='Disabled by apply --prune, not by a person: apply may enable it.')),
                ('concurrency', models.PositiveIntegerField(blank=True, default=1, help_text='Jobs at once.', null=True)),
                ('rate', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, help_text='Such as "5/s".', size=None)),
                ('queue', models.CharField(default='shared', help_text="shared, own, or a pool's name.", max_length=100)),
                ('base_url', models.TextField(blank=True, default='', help_text="Empty: the service's.")),
                ('config', models.JSONField(blank=True, default=dict)),
                ('blocked', models.BooleanField(default=False, help_text="Paused by the service's refusal; a new secret resumes it.")),
                ('customer', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='accounts', to='accounts.customer')),
                ('service', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='accounts', to='accounts.service')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Token',
            fields=[
                ('id', models.CharField(editable=False, help_text="The token's first, public part.", max_length=20, primary_key=True, serialize=False)),
                ('label', models.CharField(blank=True, default='', help_text='Who or what uses it.', max_length=100)),
                ('digest', models.CharField(editable=False, max_length=64)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('last_used_at', models.DateTimeField(editable=False, help_text='To the minute.', null=True)),
                ('revoked_at', models.DateTimeField(editable=False, null=True)),
                ('customer', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='tokens', to='accounts.customer')),
            ],
        ),
        migrations.CreateModel(
            name='Authorization',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, unique=True)),
                ('enabled', models.BooleanField(default=True)),
                ('pruned', models.BooleanField(default=False, editable=False, help_text='Disabled by apply --prune, not by a person: apply may enable it.')),
                ('bots', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, help_text='The bots that may run.', size=None)),
                ('actions', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, help_text='The actions that they may take.', size=None)),
                ('fields', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, help_text='What a caller may send: "address" covers all of it, "address.city" one part.', size=None)),
                ('needs_approval', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, help_text='Actions that a person must approve first.', size=None)),
                ('owner', models.TextField()),
                ('purpose', models.TextField()),
                ('retention_days', models.PositiveIntegerField(default=30)),
                ('expires', models.DateTimeField(blank=True, null=True)),
                ('accounts', models.ManyToManyField(related_name='authorizations', to='accounts.account')),
            ],
            options={
                'constraints': [models.CheckConstraint(condition=models.Q(models.Q(('owner', ''), _negated=True), models.Q(('purpose', ''), _negated=True)), name='authorization_has_owner_and_purpose')],
            },
        ),
        migrations.CreateModel(
            name='Secret',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('ciphertext', models.TextField(editable=False)),
                ('applied_digest', models.TextField(default='', editable=False, help_text='Of the value that apply last read, so that it undoes no repair.')),
                ('changed_at', models.DateTimeField(auto_now=True)),
                ('account', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='secrets', to='accounts.account')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('account', 'name'), name='one_secret_per_name')],
            },
        ),
        migrations.AddConstraint(
            model_name='account',
            constraint=models.CheckConstraint(condition=models.Q(('concurrency__gt', 0)), name='account_concurrency_above_zero'),
        ),
        migrations.AddConstraint(
            model_name='account',
            constraint=models.CheckConstraint(condition=models.Q(('blocked', False), ('paused', True), _connector='OR'), name='blocked_account_is_paused'),
        ),
    ]
