import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0006_value_metadata"), ("accounts", "0002_standard_names")]

    operations = [
        migrations.RemoveConstraint("effect", "only_uncertain_effect_is_doubted"),
        migrations.RemoveIndex("job", "job_news"),
        migrations.RenameModel("Refusals", "ClientErrorStreak"),
        migrations.RenameModel("Hold", "Throttle"),
        migrations.RenameModel("Pace", "RateReservation"),
        migrations.RenameModel("QuotaUse", "QuotaUsage"),
        migrations.RenameModel("Uncounted", "UnprocessedEventRange"),
        migrations.RenameModel("Tally", "StateCount"),
        migrations.RenameModel("Notice", "AlertNotification"),
        migrations.RenameField("job", "starts", "execution_count"),
        migrations.RenameField("job", "holdups", "deferral_count"),
        migrations.RenameField("job", "held_since", "deferred_since"),
        migrations.RenameField("job", "woken", "resume_requested"),
        migrations.RenameField("job", "first_delay", "initial_delay"),
        migrations.RenameField("job", "longest_delay", "max_delay"),
        migrations.RenameField("step", "shape", "type_metadata"),
        migrations.RenameField("effect", "shape", "type_metadata"),
        migrations.RenameField("effect", "doubted_since", "uncertain_since"),
        migrations.RenameField("effect", "unknowns", "unknown_count"),
        migrations.RenameField("approval", "asked_at", "requested_at"),
        migrations.RenameField("smoketest", "asked_at", "requested_at"),
        migrations.RenameField("smoketest", "answered_at", "responded_at"),
        migrations.RenameIndex("job", new_name="job_retained", old_name="job_kept"),
        migrations.AlterField(
            model_name='clienterrorstreak',
            name='account',
            field=models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='client_error_streak', serialize=False, to='accounts.account'),
        ),
        migrations.AlterField(
            model_name='step',
            name='type_metadata',
            field=models.TextField(help_text='The Python types that JSON lost; see jobs.execution.checkpoint_serialization.'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('resume_requested', True), models.Q(('ended_at__isnull', False), ('parent__isnull', False), models.Q(('reported_end__isnull', True), ('reported_end__lt', models.F('ended_at')), ('reported_end__gt', models.F('ended_at')), _connector='OR')), _connector='OR'), fields=['ended_at'], name='job_resumption'),
        ),
        migrations.AddConstraint(
            model_name='effect',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('status', 'uncertain'), ('uncertain_since__isnull', False)), models.Q(('status__in', ['confirmed', 'not_applied']), ('uncertain_since__isnull', True)), _connector='OR'), name='only_uncertain_effect_has_since'),
        ),
    ]
