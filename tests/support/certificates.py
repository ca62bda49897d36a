"""A certificate authority for one test."""

from pathlib import Path

from support.common import run

NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]


class Authority:
    def __init__(self, directory, name="authority"):
        self.directory = Path(directory)
        self.name = name
        self.certificate, self.key = self.directory / f"{name}.pem", self.directory / f"{name}.key"
        files = ["-keyout", self.key, "-out", self.certificate]
        run("openssl", "req", "-x509", *NEW_KEY, *files, "-subj", f"/CN={name}", "-addext", "keyUsage=keyCertSign")

    def issue(self, name="server", names="IP:127.0.0.1,DNS:localhost"):
        """Returns the paths of the certificate and its key."""
        certificate, key = (self.directory / f"{self.name}-{name}.{kind}" for kind in ("pem", "key"))
        signed = ["-CA", self.certificate, "-CAkey", self.key, "-keyout", key, "-out", certificate]
        extensions = ["-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE"]
        run("openssl", "req", "-x509", *NEW_KEY, *signed, "-subj", f"/CN={name}", *extensions)
        return certificate, key
