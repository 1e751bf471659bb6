"""Constants shared by the run's processes. The durations are short, so that recovery from a fault is fast."""

LEASE_SECONDS = 2.0
SEND_TIMEOUT_SECONDS = 1.5
SETTLE_SECONDS = 1.5

# Every secret, payload value and job key contains this, so one search finds any of them.
CANARY = "canary7f3a91c4e2"
EXPIRED_TOKEN = f"{CANARY}-expired-token"
