"""Tasks for worker processes, which must be able to import them."""

import os
import threading


def echo(value, job, progress):
    progress(1, 2)
    return job, value


def die(job, progress):
    os._exit(9)


def die_once(marker, job, progress):
    if not marker.exists():
        marker.touch()
        os._exit(9)
    return "survived"


def hang(job, progress):
    threading.Event().wait()
