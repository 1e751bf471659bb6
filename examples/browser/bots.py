"""Files an expense claim on a site that has no API."""

from decimal import Decimal

from playwright.sync_api import Page, sync_playwright
from pydantic import BaseModel

from botplatform import AccountBlocked, Context, Done, NotDone, bot


class Claim(BaseModel):
    description: str
    amount: Decimal


@bot(timeout=300)
def file_claim(ctx: Context, claim: Claim) -> str:
    """Returns the site's number for the claim."""
    config = ctx.account.config
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=config.get("chromium")) as browser:
        page = browser.new_context(base_url=ctx.account.base_url, storage_state=ctx.state.get("session")).new_page()

        # A crash in `prepare` leaves no uncertain effect, since nothing has been submitted.
        def fill_form() -> None:
            open_page(ctx, page, "/claims/new")
            page.get_by_label("Description").fill(claim.description)
            page.get_by_label("Amount").fill(str(claim.amount))
            page.get_by_label("Reference").fill(ctx.job_id)
            ctx.evidence("form.png", page.screenshot(), "image/png")

        def submit_form(key: str) -> str:
            page.get_by_role("button", name="Submit").click()
            return page.locator("#claim-number").inner_text()

        def find_claim(key: str) -> Done[str] | NotDone:
            open_page(ctx, page, "/claims")
            # An error page has no rows either, and must not be read as "not done".
            page.get_by_role("heading", name="Your claims").wait_for()
            row = page.get_by_role("row").filter(has_text=ctx.job_id)
            return Done(row.get_by_role("cell").first.inner_text()) if row.count() else NotDone()

        return ctx.effect("submit_claim", submit_form, prepare=fill_form, reconcile=find_claim)


def open_page(ctx: Context, page: Page, path: str) -> None:
    """Open `path`. Log in only if the site requires it, and save the session for the account's later jobs."""
    ctx.pace()
    page.goto(path)
    if not page.get_by_label("Password").count():
        return
    page.get_by_label("User").fill(ctx.secret("user"))
    page.get_by_label("Password").fill(ctx.secret("password"))
    ctx.pace()
    page.get_by_role("button", name="Log in").click()
    page.wait_for_load_state()
    page.goto(path)
    if page.get_by_label("Password").count():
        raise AccountBlocked("The site rejected the password.")  # A retry could lock the account.
    ctx.state.set("session", page.context.storage_state())
