import threading
from contextlib import contextmanager

from werkzeug.serving import make_server


@contextmanager
def serve_application(application):
    """Serve a WSGI application on loopback. Yields its URL."""
    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
