from django.db import migrations, models

# A column's default cannot read the other columns. With no secret set, the mark is NULL.
_CREATE_TRIGGER = """
CREATE FUNCTION audit_set_mark() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    secret bytea := decode(nullif(current_setting('botplatform.mark', true), ''), 'hex');
BEGIN
    NEW.mark := substr(sha256(secret || int8send(NEW.id)), 9, 4) || substr(sha256(secret || record_send(
        ROW(NEW.id, NEW.at, NEW.actor, NEW.action, NEW.subject, NEW.job_id, NEW.customer_id, NEW.data))), 1, 8);
    RETURN NEW;
END $$;
CREATE TRIGGER set_mark BEFORE INSERT ON audit_event FOR EACH ROW EXECUTE FUNCTION audit_set_mark();
"""


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="event",
            name="mark",
            field=models.BinaryField(help_text="Set by the trigger set_mark; see audit.event_mac.", null=True),
        ),
        migrations.RunSQL([_CREATE_TRIGGER], "DROP FUNCTION audit_set_mark CASCADE"),
    ]
