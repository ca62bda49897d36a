import subprocess

from support.common import end


class Follower:
    def __init__(self, gateway, target):
        self.gateway, self.target, self.process = gateway, target, None

    def start(self):
        self.process = self.gateway.spawn(
            "send", "--follow", self.target, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        end(self.process)
