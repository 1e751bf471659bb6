"""Redeems a voucher in an Android app, on the phone that is plugged into this worker's machine."""

import shlex
import subprocess

from pydantic import BaseModel, Field

from botplatform import Context, Done, NotDone, Unknown, bot

APP = "com.example.vouchers"


class Voucher(BaseModel):
    code: str = Field(pattern=r"^[A-Z0-9-]{4,40}$")


def adb(ctx: Context, *command: str) -> bytes:
    """Run `command` on the phone. All device access goes through here. The phone's shell parses it, so it is quoted."""
    ctx.pace()
    arguments = ["adb", "-s", ctx.account.config["serial"], "shell", shlex.join(command)]
    return subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=20).stdout


@bot(timeout=120)
def redeem_voucher(ctx: Context, voucher: Voucher) -> None:
    def enter_code() -> None:
        adb(ctx, "am", "start", "-S", "-W", f"{APP}/.Redeem")  # -S discards what a crashed attempt had typed.
        adb(ctx, "input", "text", voucher.code)
        ctx.evidence("before.png", adb(ctx, "screencap", "-p"), "image/png")

    def press_enter(key: str) -> None:
        adb(ctx, "input", "keyevent", "ENTER")

    def find_redemption(key: str) -> Done[None] | NotDone | Unknown:
        history = adb(ctx, "content", "query", "--uri", f"content://{APP}/redeemed", "--projection", "code").decode()
        if f"code={voucher.code}" in history.split():
            return Done(None)
        return NotDone() if history.startswith(("Row:", "No result found")) else Unknown()

    ctx.effect("redeem", press_enter, prepare=enter_code, reconcile=find_redemption)
