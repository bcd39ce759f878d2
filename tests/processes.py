import socket
import sys
import time
from contextlib import contextmanager, suppress

import httpx
import psutil


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


@contextmanager
def reserved_port():
    """For a server that cannot choose its own. A port that was only probed may go to another test before it starts.

    Linux gives a bound port to no one who asks for any, but lets a server that names it listen on it.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        if sys.platform != "linux":
            holder.close()
        yield port


def half_sent(service, path, body):
    """A request whose last byte is still to come."""
    connection = connected(service)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    connection.sendall(f"{head}\r\n\r\n{body[:-1]}".encode())
    return connection


def connected(service):
    return socket.create_connection(("127.0.0.1", httpx.URL(service.url).port), timeout=60)


def family_of(service):
    server = psutil.Process(service.process.pid)
    return [server, *server.children(recursive=True)]


def workers_of(service):
    """They are the only ones that yield to the server."""
    server, *others = family_of(service)
    workers = []
    for process in others:
        with suppress(psutil.NoSuchProcess):
            workers += [process] * (process.nice() > server.nice())
    return workers


def outlasting(processes):
    """Those that are still alive after some seconds. An orphan that has ended may linger until init collects it."""
    for _ in range(100):
        _, processes = psutil.wait_procs(processes, 0.1)
        processes = [process for process in processes if not _has_ended(process)]
    return processes


def _has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
