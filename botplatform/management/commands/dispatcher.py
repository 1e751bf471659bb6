import signal
import threading

from django_typer.management import TyperCommand


class Command(TyperCommand):
    help = "Offer ready jobs to workers, within every limit, and recover the jobs of dead workers."

    def handle(self) -> None:
        from audit import keyring, log_setup
        from jobs import periodic
        from jobs.dispatch import maintenance
        from jobs.dispatch.dispatcher import Dispatcher
        from jobs.monitoring import periodic_tasks, smoke_test

        keyring.load_keys()
        log_setup.configure_logging()
        stop_event = threading.Event()
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            # Set it from another thread: the signal may interrupt this one while it holds the event's lock.
            signal.signal(signal_number, lambda *_: threading.Thread(target=stop_event.set).start())
        periodic_tasks.start_in_dispatcher(stop_event)
        maintenance.start_maintenance_threads(stop_event)
        # In its own thread, since the sweeps must not block on Redis.
        smoke_tasks = [(smoke_test.publish_smoke_tests, smoke_test.PUBLISH_INTERVAL_SECONDS)]
        threading.Thread(
            target=periodic.run_periodic_tasks, args=(smoke_tasks, stop_event), name="smoke", daemon=True
        ).start()
        log_setup.log.info("dispatcher_started")
        Dispatcher().run_loop(stop_event)
