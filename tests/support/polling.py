import time


def wait_until(condition, timeout=45, describe_failure=None):
    """Poll `condition()` and return its first truthy value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(
                f"Condition not met within {timeout} s: {describe_failure() if describe_failure else condition}"
            )
        time.sleep(0.02)
    return value


def wait_for_state(job, *states, timeout=45):
    wait_until(lambda: job.state in states, timeout, lambda: f"expected {job} in {states}, got {job.snapshot()}")
