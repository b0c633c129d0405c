"""The npm package, installed into an empty project: in Node, in Chromium and under Vite."""

import json
import re
import shutil
import subprocess
import zlib
from contextlib import contextmanager

import pytest
from installing import REDACTED, add_models, lines_of, needs_this_machine, npm_package

import browsers
from emulators import installed, output_of, program, slow, under_wine
from tools.packages import npm

pytestmark = needs_this_machine
RELAXED = "--experimental-wasm-relaxed-simd"  # Node 20 has it behind this flag
GUIDE = [*lines_of("README.md", "js"), *lines_of("docs/javascript.md", "js")]
CHECK_CASES = """async (entry) => {
    const [{ load }, { checkCases }] = [await import(entry), await import("/cases.js")];
    const cases = await (await fetch("cases/cases.json")).json();
    return checkCases(cases, (name) => load(`cases/${name}`));
}"""


def project(folder, cases, *systems):
    (folder / "package.json").write_text('{"type": "module"}')
    package = npm_package(folder, *systems)
    output_of(["npm", "install", "--offline", "--no-audit", "--no-fund", package], folder)
    shutil.copytree(npm.SOURCE / "tests", folder, dirs_exist_ok=True)
    (folder / "cases").symlink_to(cases)
    (folder / "index.html").write_text("<!doctype html>")
    add_models(cases, folder)
    return folder


@pytest.fixture(scope="module")
def app(tmp_path_factory, cases):
    return project(tmp_path_factory.mktemp("app"), cases, "linux-x86_64")


@pytest.fixture(scope="module")
def browser():
    with browsers.chromium() as started:
        yield started


def assert_ran_on(wanted, kernels):
    """A file that fails its self-test goes to other kernels, which would hide their fault."""
    kernels = json.loads(kernels) if isinstance(kernels, str) else kernels
    del kernels["saturating.ebert"]
    assert len(kernels) > 30
    assert all(re.fullmatch(wanted, name) for name in kernels.values()), kernels


def arm64_node(*arguments):
    root = installed("node_arm64") / "root"
    qemu = [program("qemu-aarch64"), "-cpu", "neoverse-n1", "-L", root]
    return [*qemu, root / "usr/bin/node", *arguments]


@pytest.mark.parametrize(
    ("flags", "kernels"), [([], "avx.*"), (["--no-addons"], "simd128|relaxed_simd")]
)
def test_in_node(app, cases, flags, kernels):
    assert_ran_on(kernels, output_of(["node", *flags, "run-cases.js", cases], app))
    output_of(["node", *flags, "--expose-gc", "node.test.js"], app, EDGEBERT_CASES=cases)


def test_the_signed_dot_product_on_arm64_under_qemu(app, cases):
    assert_ran_on("relaxed_simd", output_of(arm64_node(RELAXED, "run-cases.js", cases), app))


@slow
def test_the_addons_under_qemu_and_wine(tmp_path, cases):
    app = project(tmp_path, cases, "linux-arm64", "windows-x86_64")
    assert_ran_on("sdot", output_of(arm64_node("run-cases.js", cases), app))
    node = installed("windows_apps") / "apps" / "node.exe"
    assert_ran_on("avx.*", under_wine([node, "run-cases.js", f"Z:{cases}"], folder=app))


def test_the_docs_lines_run_and_the_types_hold(app):
    printed = [output_of(["node", "--input-type=module", "-e", lines], app) for lines in GUIDE]
    assert REDACTED in "".join(printed)
    assert "bytes" in printed[-1]
    manifest = json.loads((app / "node_modules/edgebert/package.json").read_text())
    assert not [key for key in manifest if "ependencies" in key or key == "scripts"]
    tsc = [npm.SOURCE / "node_modules/.bin/tsc", "--noEmit", "--strict", "--target", "es2022"]
    for modules in ("nodenext", "preserve"):  # as in Node, and as in a bundler
        output_of([*tsc, "--module", modules, "types.ts"], app)


def test_a_page_downloads_under_200_kb(app):
    folder = app / "node_modules" / "edgebert"
    files = [*folder.glob("*.js"), folder / "relaxed.wasm"]
    assert sum(len(zlib.compress(path.read_bytes(), wbits=31)) for path in files) < 200_000


@pytest.mark.parametrize(
    ("entry", "kernels"),
    [("index", "relaxed_simd"), ("index", "simd128"), ("worker", "relaxed_simd")],
)
def test_in_chromium(app, browser, entry, kernels):
    with browsers.serving(app) as address, browser.new_page() as page:
        if kernels == "simd128":
            page.add_init_script(browsers.WITHOUT_RELAXED_SIMD)
        page.goto(address)
        found = page.evaluate(CHECK_CASES, f"/node_modules/edgebert/{entry}.js")
    assert found["saturating.ebert"] == "simd128"
    assert_ran_on(kernels, found)


@pytest.mark.parametrize(
    ("policy", "outcome"),
    [
        ("", "^AbortError 0 1$"),
        ("script-src 'self' 'wasm-unsafe-eval'; connect-src 'self'", "^AbortError 1 2$"),
        ("script-src 'self'", "must allow 'wasm-unsafe-eval'"),
        ("worker-src 'none'", "The worker did not start"),
    ],
)
def test_an_abort_needs_no_shared_memory_and_a_security_policy_is_named(
    app, browser, policy, outcome
):
    """A call that ran to its end leaves a placeholder. The second is watched, and not aborted."""

    class Strict(browsers.Quiet):
        def end_headers(self):
            self.send_header("Content-Security-Policy", policy)
            super().end_headers()

    script = """async () => {
        const { load } = await import("/node_modules/edgebert/worker.js");
        const redactor = await (await load("ner.ebert")).redactor({ labels: ["EMAIL"] });
        const count = async () => Object.keys(await redactor.mapping).length;
        const [filler, stopping] = ["It is so. ".repeat(40000), new AbortController()];
        const call = redactor.redact(`${filler}a@example.org`, { signal: stopping.signal });
        setTimeout(() => stopping.abort());
        const found = [await call.catch((error) => error.name), await count()];
        await redactor.redact(`${filler}b@example.org`, { signal: new AbortController().signal });
        return [...found, await count()].join(" ");
    }"""
    with browsers.serving(app, Strict) as address, browser.new_page() as page:
        page.goto(address)
        assert re.search(outcome, page.evaluate(f"() => ({script})().catch(String)"))


@contextmanager
def vite_server(vite, folder):
    command = [vite, "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            lines = (re.sub(r"\x1b\[\d+m", "", line) for line in server.stdout)
            yield next(found[0] for line in lines if (found := re.search(r"http://\S+", line)))
        finally:
            server.terminate()


def test_the_docs_lines_under_vite(app, cases, browser, tmp_path):
    vite = installed("vite") / "node_modules/.bin/vite"
    shutil.copytree(app / "node_modules", tmp_path / "node_modules")
    shutil.copy(app / "package.json", tmp_path)
    add_models(cases, tmp_path / "public")
    for at, lines in enumerate(GUIDE):
        (tmp_path / f"{at}.js").write_text(f"{lines}\nwindow.done = (window.done ?? 0) + 1;")
    tags = (f'<script type="module" src="{at}.js"></script>' for at in range(len(GUIDE)))
    (tmp_path / "index.html").write_text("".join(tags))
    output_of([vite, "build"], tmp_path)
    for server in (browsers.serving(tmp_path / "dist"), vite_server(vite, tmp_path)):
        with server as address, browser.new_page() as page:
            page.goto(address)
            page.wait_for_function(f"window.done === {len(GUIDE)}")
            assert any(REDACTED in message.text for message in page.console_messages())
