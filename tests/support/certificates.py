"""A private certificate authority, for servers on loopback."""

import ssl

import trustme


class Authority:
    def __init__(self, folder):
        authority = trustme.CA()
        #: Set SSL_CERT_FILE to this to trust it.
        self.file = str(folder / "authority.pem")
        authority.cert_pem.write_to_path(self.file)
        self.server_context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(self.server_context)
