"""Builds the message, in such a way that no value can add a header."""

import hashlib
import mimetypes
import re
import uuid
from dataclasses import dataclass
from email import policy
from email.errors import InvalidHeaderDefect, MessageError
from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formataddr, formatdate
from typing import Any

from stanchion.actions.email.action import Addresses, Attachment, Email
from stanchion.errors import Failure
from stanchion.flow.attempt import Attempt, Files

_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")
# The email package decodes what follows `=?`, and a line break can hide there.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]|=\?")
_SEPARATOR = re.compile(r'("(?:[^"\\]|\\.)*")|;')
_MEDIA_TYPE = re.compile(r"([\w.+-]+)/([\w.+-]+)(?:; ?charset=([\w-]+))?", re.ASCII)


@dataclass
class Letter:
    sender: str
    recipients: list[str]
    message_id: str
    content: bytes


def compose(task: Email, attempt: Attempt) -> Letter:
    written = {"From": task.from_, "To": task.to, "Cc": task.cc, "Bcc": task.bcc, "Reply-To": task.reply_to}
    people = {header: _addresses(header, value) for header, value in written.items()}
    recipients = list(
        dict.fromkeys(each.addr_spec for header in ("To", "Cc", "Bcc") for each in people[header])
    )
    if len(people["From"]) != 1 or not recipients:
        raise Failure("INVALID_REQUEST", "An email needs exactly one sender, and at least one recipient")
    (sender,) = people["From"]
    # With one id for all attempts, mail systems can drop a repeated delivery.
    unique = hashlib.sha256((attempt.idempotency_key or uuid.uuid4().hex).encode()).hexdigest()[:32]
    message_id = f"<{unique}@{sender.domain}>"

    message = EmailMessage(_POLICY)
    for header, addresses in people.items():
        if addresses and header != "Bcc":
            message.set_raw(header, ",\r\n ".join(map(_mailbox, addresses)))
    message.set_raw("Subject", _encoded(" ".join(task.subject.split()), "Subject"))
    message.set_raw("Date", formatdate(usegmt=True))
    message.set_raw("Message-ID", message_id)
    _add_content(message, task, attempt.files)
    return Letter(sender.addr_spec, recipients, message_id, message.as_bytes())


def _addresses(header: str, written: Addresses) -> list[Address]:
    text = written if isinstance(written, str) else ",".join(filter(None, map(str.strip, written)))
    text = _SEPARATOR.sub(lambda match: match[1] or ",", _safe(text.strip(), f"{header} address")).strip(", ")
    try:
        found = policy.SMTPUTF8.header_factory(header, text)
        addresses = [
            Address(each.display_name, each.username, each.domain.encode("idna").decode())
            for each in found.addresses
        ]
        is_valid = all(each.username and each.domain and each.username.isascii() for each in addresses)
        if is_valid and not any(isinstance(defect, InvalidHeaderDefect) for defect in found.defects):
            return addresses
    except (
        ValueError,
        LookupError,
        AttributeError,
        MessageError,
    ):  # The parser trips on some malformed text.
        pass
    raise Failure("INVALID_REQUEST", f"{header} is not a list of email addresses: {text}")


def _mailbox(address: Address) -> str:
    return formataddr((address.display_name, address.addr_spec))


def _encoded(text: str, header: str) -> str:
    is_plain = text.isascii() and not _UNSAFE.search(text) and len(text) < 900
    return text if is_plain else Header(text, "utf-8", header_name=header).encode()


def _safe(text: str, place: str) -> str:
    if _UNSAFE.search(text):
        raise Failure("UNSAFE_VALUE", f"The {place} holds a line break, a control character or '=?'")
    return text


def _add_content(message: EmailMessage, task: Email, files: Files) -> None:
    text, html = task.plain_text_content, task.html_text_content
    if html is None:
        message.set_content(text or "")
    elif text is None:
        message.set_content(html, subtype="html")
    else:
        message.set_content(text)
        message.add_alternative(html, subtype="html")
    page: Any = message.get_body(("html",))
    for image in task.embedded_images:
        part = _file_part(image, files)
        page.add_related(part.pop("content"), cid=f"<{image.name}>", disposition="inline", **part)
    for attachment in task.attachments:
        part = _file_part(attachment, files)
        message.add_attachment(part.pop("content"), **part)


def _file_part(file: Attachment, files: Files) -> dict[str, Any]:
    name = _safe(file.name, "name of an attachment")
    guessed, compression = mimetypes.guess_type(name)
    declared = file.content_type or (not compression and guessed) or "application/octet-stream"
    if not (media_type := _MEDIA_TYPE.fullmatch(declared)):
        raise Failure("INVALID_REQUEST", f"{declared!r} is not a content type")
    maintype, subtype, charset = media_type.groups()
    return {
        "content": b"".join(files.get(file.uri)),
        "maintype": maintype,
        "subtype": subtype,
        "filename": name,
        "params": {"charset": charset} if charset else None,
    }
