from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('jobs', '0004_bigint_result_id'),
    ]

    operations = [
        migrations.CreateModel(
            name='FileChunk',
            fields=[
                ('pk', models.CompositePrimaryKey('path', 'start', blank=True, editable=False, primary_key=True, serialize=False)),
                ('path', models.TextField()),
                ('start', models.BigIntegerField(help_text='The offset of its first byte in the file.')),
                ('data', models.BinaryField()),
            ],
        ),
        migrations.AddField(
            model_name='evidence',
            name='store',
            field=models.TextField(db_default='', help_text='The URL to give jobs.retention.evidence_storage.get_store.'),
        ),
        migrations.AlterField(
            model_name='evidence',
            name='path',
            field=models.TextField(help_text='In its store.', unique=True),
        ),
        migrations.RunSQL(
            # EXTERNAL skips compression: most large files are compressed already.
            'ALTER TABLE jobs_filechunk ALTER data SET STORAGE EXTERNAL, '
            'ADD FOREIGN KEY (path) REFERENCES jobs_evidence (path) ON DELETE CASCADE',
            migrations.RunSQL.noop,
        ),
    ]
