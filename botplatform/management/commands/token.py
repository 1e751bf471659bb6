from typing import Annotated

from django_typer.management import TyperCommand, command
from typer import Argument, Option

from accounts import api_tokens
from accounts.models import Token
from audit.events import get_local_actor
from botplatform.management import options
from botplatform.terminal import print_json, print_table, print_text


class Command(TyperCommand):
    help = "Create, list or revoke the tokens of the HTTP API."

    @command(name="create")
    def create_token(
        self,
        customer: Annotated[str, Argument(help="The token can access only this customer's accounts and jobs.")],
        label: Annotated[str, Option("--label", help="Who or what will use it.")] = "",
        as_json: options.JsonOption = False,
    ) -> None:
        """Print a new token, once."""
        token = api_tokens.create_token(options.find_customer(customer), actor=get_local_actor(), label=label)
        if as_json:
            print_json({"id": api_tokens.parse_token_id(token), "customer": customer, "token": token})
        else:
            print_text(token)

    @command(name="list")
    def list_tokens(
        self,
        customer: Annotated[str, Argument(metavar="[CUSTOMER]", help="Default: every customer.")] = "",
        as_json: options.JsonOption = False,
    ) -> None:
        """Show the ids of tokens, and when each was last used."""
        tokens = options.find_customer(customer).tokens.all() if customer else Token.objects.all()
        fields = ("label", "created_at", "last_used_at", "revoked_at")
        rows = list(tokens.order_by("created_at").values_list("id", "customer__name", *fields))
        if as_json:
            print_json([dict(zip(("id", "customer", *fields), row, strict=True)) for row in rows])
        elif rows:
            print_table(("Id", "Customer", "Label", "Created", "Last used", "Revoked"), rows)
        else:
            print_text("No tokens. `botplatform token create CUSTOMER` creates one.")

    @command(name="revoke")
    def revoke_token(
        self,
        token: Annotated[str, Argument(metavar="ID", help="From `token list`; or the token itself.")],
        as_json: options.JsonOption = False,
    ) -> None:
        """Revoke a token. Its next request is rejected."""
        revoked_token = api_tokens.revoke_token(token, actor=get_local_actor())
        if as_json:
            print_json(
                {
                    "id": revoked_token.pk,
                    "customer": revoked_token.customer.name,
                    "revoked_at": revoked_token.revoked_at,
                }
            )
        else:
            print_text(f"Revoked the token {revoked_token} of customer {revoked_token.customer}.")
