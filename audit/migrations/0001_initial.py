import django.contrib.postgres.fields
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Key',
            fields=[
                ('name', models.TextField(primary_key=True, serialize=False)),
                ('wrapped', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), help_text='Once for each root key that is accepted; the newest last.', size=None)),
            ],
        ),
        migrations.CreateModel(
            name='Seal',
            fields=[
                ('number', models.BigIntegerField(primary_key=True, serialize=False)),
                ('at', models.DateTimeField()),
                ('reach', models.BigIntegerField(help_text='The highest id that had been given to an event.')),
                ('covers', models.JSONField(help_text='The ids of its events, as [[first, last], ...].')),
                ('awaited', models.JSONField(help_text='Ids within reach that may yet commit, as [[first, last, writer...], ...].')),
                ('tags', models.BinaryField(help_text='A keyed hash of each event, in order of id.')),
                ('signature', models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name='Event',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('actor', models.TextField()),
                ('action', models.TextField()),
                ('subject', models.TextField(db_default='', help_text="What changed, unless it is a job: 'account acme-shop'.")),
                ('job_id', models.UUIDField(null=True)),
                ('customer_id', models.BigIntegerField(null=True)),
                ('data', models.JSONField(db_default={}, help_text='Never a secret, a payload value, a job key or a note.')),
                ('mark', models.BinaryField(db_default=models.Func(output_field=models.BinaryField(), template="CASE WHEN current_setting('botplatform.mark', true) <> '' THEN substr(sha256(decode(current_setting('botplatform.mark', true), 'hex') || int8send(currval('audit_event_id_seq'))), 1, 8) END"), null=True)),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('job_id__isnull', True), ('actor__startswith', 'user:'), _connector='OR'), fields=['id'], name='event_by_people'), models.Index(condition=models.Q(('job_id__isnull', False)), fields=['job_id'], name='event_by_job')],
            },
        ),
    ]
