import datetime
import ipaddress
import ssl

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from botplatform.testing import check_crash_safety
from tests.support import engine
from tests.support.browser import find_free_port

MAIL = {"to": "ada@customer.example", "subject": "Invoice 7", "body": "It is due."}
SECRETS = {"password": "mail password"}


class Mailbox:
    def __init__(self):
        self.mails, self.responses = [], []

    async def handle_DATA(self, server, session, envelope):
        response = self.responses.pop(0) if self.responses else "250 OK"
        if response in ("250 OK", "disconnect"):
            self.mails.append(envelope)
        if response == "disconnect":
            server.transport.abort()
        return response


def write_certificate(path):
    key, name = Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    private_key_pem = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private_key_pem + builder.add_extension(address, critical=False).sign(key, None).public_bytes(pem))
    return str(path)


@pytest.fixture
def mailbox(tmp_path):
    handler, certificate = Mailbox(), write_certificate(tmp_path / "server.pem")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate)
    server = Controller(
        handler,
        hostname="127.0.0.1",
        port=find_free_port(),
        ssl_context=tls,
        ready_timeout=60,
        auth_require_tls=False,  # aiosmtpd detects only STARTTLS, not implicit TLS.
        authenticator=lambda *arguments: AuthResult(success=arguments[-1].password == b"mail password", handled=False),
    )
    server.start()
    handler.config = {
        "host": "127.0.0.1",
        "port": server.port,
        "sender": "billing@acme.example",
        "ca_file": certificate,
    }
    yield handler
    server.stop()


@pytest.fixture
def bot(example, mailbox):
    return example("mail", SECRETS, config=mailbox.config)


@pytest.mark.parametrize(
    ("response", "expected_state", "expected_mail_count"),
    [("451 Later", "succeeded", 1), ("550 Spam", "failed", 0), ("disconnect", "review", 1)],
)
def test_mail_is_resent_only_after_a_temporary_smtp_error(bot, mailbox, response, expected_state, expected_mail_count):
    mailbox.responses.append(response)

    assert engine.run_job(bot.delay(MAIL, account="acme-mail", key="invoice-7")) == expected_state
    assert [mail.rcpt_tos for mail in mailbox.mails] == [[MAIL["to"]]] * expected_mail_count


def test_crash_with_an_uncertain_send_goes_to_review(bot, mailbox):
    runs = check_crash_safety(bot, MAIL, count=lambda: len(mailbox.mails), secrets=SECRETS, config=mailbox.config)

    assert [run.state for run in runs.values()] == ["review", "review", "succeeded"]
