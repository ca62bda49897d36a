"""Senders that keep at it in the background."""

import collections
import http.client
import threading


class Agent:
    """Posts what `body` gives, on so many connections, until the `with` ends. `statuses` counts the answers."""

    def __init__(self, gateway, token, body, pause=0.0, connections=1):
        self.statuses, self.accepted, self._ends = collections.Counter(), [], threading.Event()
        arguments = (gateway, token, body, pause)
        self._threads = [threading.Thread(target=self._run, args=arguments) for _ in range(connections)]

    def _run(self, gateway, token, body, pause):
        while not self._ends.wait(pause):
            try:
                reply = gateway.request("POST", "plans", body(), token=token)
            except (OSError, http.client.HTTPException):
                self.statuses["lost"] += 1
                continue
            self.statuses[reply.status] += 1
            self.accepted.append(reply.json.get("accepted", 0))

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._ends.set()
        for thread in self._threads:
            thread.join()
