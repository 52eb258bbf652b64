"""Headless Chromium, kept from calling anything but the page under test."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
LIMIT_MS = 180_000  # only keeps a failure from hanging

needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")


@contextmanager
def browser_page():
    expect.set_options(timeout=LIMIT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        page = browser.new_page(viewport={"width": 1360, "height": 900})
        page.set_default_timeout(LIMIT_MS)
        yield page


def npm_package(tmp_path_factory, name_and_version):
    folder = tmp_path_factory.mktemp("npm")
    options = ["--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run(["npm", "install", "--prefix", folder, *options, name_and_version], check=True)
    return folder / "node_modules" / name_and_version.partition("@")[0]


def press(within, label, *, confirm=None):
    if confirm is not None:
        within.page.once("dialog", lambda dialog: dialog.accept() if confirm else dialog.dismiss())
    within.get_by_role("button", name=label, exact=True).first.click()


def photograph(page, name):
    if folder := os.environ.get("DUEBELL_SCREENSHOTS"):
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=Path(folder, f"{name}-{scheme}.png"), full_page=True)
