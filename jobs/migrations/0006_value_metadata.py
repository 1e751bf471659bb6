from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0005_evidence_stores")]

    operations = [
        migrations.AddField(
            model_name="job",
            name="payload_metadata",
            field=models.TextField(db_default="", help_text="The validated payload; see botplatform.sdk.codec."),
        ),
        migrations.AddField(
            model_name="job",
            name="result_metadata",
            field=models.TextField(db_default="", help_text="Of its result; see botplatform.sdk.codec."),
        ),
        migrations.AddField(
            model_name="signal",
            name="metadata",
            field=models.TextField(db_default="", help_text="Of the data; see botplatform.sdk.codec."),
        ),
        migrations.AddField(
            model_name="spawn",
            name="result_metadata",
            field=models.TextField(db_default="", help_text="See botplatform.sdk.codec."),
        ),
    ]
