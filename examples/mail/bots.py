"""Sends an email. SMTP has no status query, so an uncertain send goes to review and is never repeated."""

import smtplib
import ssl
from contextlib import ExitStack
from email.message import EmailMessage

from pydantic import BaseModel, Field

from botplatform import AccountBlocked, Context, NotSent, Reject, bot


class Mail(BaseModel):
    to: str = Field(pattern=r"^[^\s,;<>@]+@[^\s,;<>@]+$")
    subject: str = Field(pattern=r"^[^\r\n]*$")
    body: str


@bot(timeout=120)
def send_mail(ctx: Context, mail: Mail) -> str:
    """Returns the Message-ID, by which a reviewer finds the mail in the server's log."""
    config = ctx.account.config
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = config["sender"], mail.to, mail.subject
    message["Message-ID"] = f"<{ctx.job_id}@{config['sender'].partition('@')[2]}>"
    message.set_content(mail.body)
    connections: list[smtplib.SMTP] = []

    # `prepare` runs before the intent is recorded, so a connection failure causes an ordinary retry.
    def connect_to_server() -> None:
        tls_context = ssl.create_default_context(cafile=config.get("ca_file"))
        server = smtplib.SMTP_SSL(config["host"], config["port"], timeout=20, context=tls_context)
        cleanup.callback(server.close)
        try:
            server.login(config["sender"], ctx.secret("password"))
        except smtplib.SMTPAuthenticationError as error:
            raise AccountBlocked("The mail server rejected the password.") from error
        connections.append(server)

    def send_message(key: str) -> str:
        try:
            connections[0].send_message(message)
        except smtplib.SMTPRecipientsRefused as error:
            raise MailRejected(*error.recipients[mail.to]) from error
        except (smtplib.SMTPSenderRefused, smtplib.SMTPDataError) as error:
            raise MailRejected(error.smtp_code, error.smtp_error) from error
        return str(message["Message-ID"])

    with ExitStack() as cleanup:
        try:
            return ctx.effect("send_mail", send_message, prepare=connect_to_server)
        except MailRejected as error:
            smtp_code, smtp_message = error.args
            if smtp_code >= 500:
                raise Reject(f"The mail server returned {smtp_code} {smtp_message.decode(errors='replace')}") from error
            raise


class MailRejected(NotSent):
    """The server returned an SMTP error, which proves that it did not accept the message."""
