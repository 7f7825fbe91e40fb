"""A real SMTP server on loopback, which keeps what it accepts."""

import logging
from dataclasses import dataclass
from email import message_from_bytes, policy
from email.message import EmailMessage

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from support.service import unused_port

USERNAME = "postmaster"
PASSWORD = "pigeon-52c8e1"

logging.getLogger("mail.log").setLevel(logging.CRITICAL)


@dataclass
class Delivery:
    sender: str
    recipients: list[str]
    message: EmailMessage
    logged_in: bool


class MailServer:
    def __init__(self, tls=None, starttls=None):
        """Each of `tls` and `starttls` is a server-side `ssl.SSLContext`."""
        self.port = unused_port()
        self.deliveries = []
        #: Replies to give, one for each time that an address is named, before it is accepted.
        self.refusals = {}
        #: "RCPT" or "DATA": hang up instead of answering it.
        self.drop_at = None
        self._controller = Controller(
            self,
            hostname="127.0.0.1",
            port=self.port,
            server_hostname="localhost",
            ssl_context=tls,
            tls_context=starttls,
            authenticator=_authenticate,
            auth_require_tls=False,
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if self.drop_at == "RCPT":
            server.transport.abort()
        if self.refusals.get(address):
            return self.refusals[address].pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        message = message_from_bytes(envelope.content, policy=policy.default)
        self.deliveries.append(
            Delivery(envelope.mail_from, envelope.rcpt_tos, message, bool(session.authenticated))
        )
        if self.drop_at == "DATA":
            server.transport.abort()
        return "250 OK"


def _authenticate(server, session, envelope, mechanism, login):
    return AuthResult(
        success=(login.login.decode(), login.password.decode()) == (USERNAME, PASSWORD), handled=False
    )
