from celery import shared_task

from botplatform import bot


@shared_task
def send_receipt():
    pass


@bot
def greet(ctx, payload: dict):
    from .models import Person

    return {"people": Person.objects.count(), "tasks_go_to": send_receipt.app.main}
