"""A headless Firefox that is offline, and a large fleet to show in it."""

import json
import os
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from selenium import webdriver

from plugins.plugin_utils._fleet.host import Host
from tests.lab.programs import BROWSER


@contextmanager
def firefox(home):
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.binary_location = str(BROWSER / "bin/FirefoxApp/firefox")
    options.set_preference("network.dns.disabled", True)
    environment = {
        **os.environ,
        "HOME": str(home),
        "LD_LIBRARY_PATH": str(BROWSER / "lib"),
        "FONTCONFIG_PATH": str(BROWSER / "etc/fonts"),
    }
    browser = webdriver.Firefox(options, webdriver.FirefoxService(str(BROWSER / "bin/geckodriver"), env=environment))
    try:
        browser.set_window_size(1400, 900)
        yield browser
    finally:
        browser.quit()


def texts(browser, selector):
    """Of the elements that are not hidden."""
    script = "return [...document.querySelectorAll(arguments[0])].filter((node) => !node.closest('[hidden]'))"
    return browser.execute_script(f"{script}.map((node) => node.textContent)", selector)


@contextmanager
def phone(browser, url):
    """Firefox makes no window as narrow as a phone, so the page is put in a frame of 390 px."""
    holder = Path(url2pathname(urlsplit(url).path)).with_name("phone.html")
    holder.write_text(f'<!doctype html><iframe src="{url}" width="390" height="800" style="border: 0"></iframe>')
    browser.get(holder.as_uri())
    browser.switch_to.frame(0)
    try:
        yield
    finally:
        browser.switch_to.default_content()


def copy_of(host, name, number):
    """An addressed A3 host's facts, with addresses, SDIDs and a super pod of its own."""
    text = json.dumps(host.record()).replace("10.20.", f"{11 + number // 250}.{number % 250}.")
    copy = Host.from_record(name, json.loads(text), host.settings)
    for chip in copy.npu["devices"]:
        chip["super_pod"].update(id=number // 48, sdid=number % 48 << 22 | chip["physical_id"])
    return copy
