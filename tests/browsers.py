"""Chromium, and pages that this machine serves to it."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import sync_playwright

from emulators import program

# Chromium has no switch for it. This hides the instruction from the package's own test for it.
WITHOUT_RELAXED_SIMD = """{
    const validate = WebAssembly.validate;
    WebAssembly.validate = (bytes) => !bytes.join().includes("253,147,2") && validate(bytes);
}"""


class Quiet(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def copyfile(self, source, _):
        self.connection.sendfile(source)  # as real servers do

    def log_message(self, *arguments):
        pass


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@contextmanager
def serving(folder, handler=Quiet):
    """Gives the folder's address. It is sent with no special headers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
