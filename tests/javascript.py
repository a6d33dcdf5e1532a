"""Running JavaScript in Node.js, and the static site's build and host."""

import json
import runpy
import shutil
import subprocess
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from helpers import ROOT

MODULE = ROOT / "examples/javascript/card-tennis.mjs"
needs_node = pytest.mark.skipif(
    not (shutil.which("node") and (ROOT / "node_modules").is_dir()), reason="This needs Node.js, and npm ci."
)


def in_node(body, given=None, **modules):
    """Return what the body of an async function returns. It sees `given`, and each module by its keyword."""
    addresses = {name: module if isinstance(module, str) else module.as_uri() for name, module in modules.items()}
    imports = "".join(f"import * as {name} from {json.dumps(address)};\n" for name, address in addresses.items())
    program = f"""{imports}import {{ readFileSync }} from "node:fs";
        const given = JSON.parse(readFileSync(0));
        console.log(JSON.stringify((await (async () => {{ {body} }})()) ?? null));"""
    command = ["node", "--input-type=module", "-e", program]
    done = subprocess.run(command, input=json.dumps(given), cwd=ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def build_site(folder, **options):
    script = runpy.run_path(str(ROOT / "scripts/build_site.py"))
    script["write_site"](script["site_files"](**options), folder)
    return folder


@contextmanager
def hosting(folder):
    """Serve the folder on loopback under a sub-path. The server has its `address`, and the paths it was `asked` for."""

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            server.asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder.parent)) as server:
        server.asked, server.address = [], f"http://127.0.0.1:{server.server_port}/{folder.name}/"
        Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield server
        finally:
            server.shutdown()
