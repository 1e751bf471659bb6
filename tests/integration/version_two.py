"""A deploy that has only the second version of a bot."""

from botplatform import bot


@bot(name="fetch", version=2)
def fetch(ctx, payload: dict):
    return "from version 2"
