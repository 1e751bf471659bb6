"""Makes a worker's first Redis channel receive no messages."""

from jobs.worker import celery_overrides, heartbeat

heartbeat.STALL_TIMEOUT_SECONDS = 2
_stalled_channels = []
_original_brpop_start = celery_overrides.Channel._brpop_start


def _start_brpop_unless_first_channel(channel, *arguments):
    _stalled_channels[:] = _stalled_channels or [channel]
    if channel is not _stalled_channels[0]:
        _original_brpop_start(channel, *arguments)


celery_overrides.Channel._brpop_start = _start_brpop_unless_first_channel
