"""The console's equivalent of `botplatform submit`."""

import tempfile
from enum import StrEnum
from pathlib import Path
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from accounts import permissions
from accounts.admin.base import get_request_actor
from accounts.models import Account, Authorization
from botplatform.sdk.errors import BotplatformError
from jobs.admin import view_helpers
from jobs.queries.newest_version import find_newest_definition
from jobs.spreadsheets.job_import import JobImportReport, submit_file
from jobs.spreadsheets.options import DateOrder, DecimalMark, HiddenMode, ImportOptions, PercentMode, Precision

# The import runs inside the request, which a proxy typically times out after about 60 s.
MAX_UPLOAD_ROWS = 100_000
MAX_UPLOAD_BYTES = 50_000_000

_AUTODETECT_CHOICES = [("", "Detect from the column")]


def _build_mode_field(modes: type[StrEnum], help_text: str) -> forms.TypedChoiceField:
    choices = [("", "Report an error if ambiguous"), *((mode.value, mode.value) for mode in modes)]
    return forms.TypedChoiceField(choices=choices, coerce=modes, empty_value=None, required=False, help_text=help_text)


class UploadForm(forms.Form):
    file = forms.FileField(help_text="CSV, xlsx or JSON Lines, of up to 100,000 rows and 50 MB.")
    bot = forms.ChoiceField()
    account = forms.ChoiceField(required=False)
    account_column = forms.CharField(
        required=False, help_text="The column with each row's account, instead of one account."
    )
    key_column = forms.CharField(initial="key", help_text="The column that uniquely identifies each row.")
    ignore_column = forms.CharField(required=False, help_text="Comma-separated columns to ignore.")
    column = forms.CharField(required=False, help_text="Comma-separated HEADER=FIELD mappings.")
    skip_row = forms.RegexField(
        r"^[0-9]{1,9}( *, *[0-9]{1,9})*$", required=False, help_text="Row numbers to skip: 5, 124"
    )
    include_row = forms.RegexField(
        r"^[0-9]{1,9}( *, *[0-9]{1,9})*$",
        required=False,
        help_text="Rows to read as data, although they look like totals or notes: 5, 124",
    )
    decimal = forms.TypedChoiceField(
        choices=[*_AUTODETECT_CHOICES, ("point", "point: 1,234.5"), ("comma", "comma: 1.234,5")],
        coerce=DecimalMark,
        empty_value=None,
        required=False,
    )
    date_order = forms.TypedChoiceField(
        choices=[*_AUTODETECT_CHOICES, ("dmy", "dmy: 24/03/2027"), ("mdy", "mdy: 03/24/2027")],
        coerce=DateOrder,
        empty_value=None,
        required=False,
    )
    years_from = forms.IntegerField(
        required=False, min_value=1000, max_value=9900, help_text="The earliest year that two digits may mean."
    )
    encoding = forms.CharField(required=False, help_text="If it is not UTF-8, UTF-16 or Windows-1252.")
    sheet = forms.CharField(required=False, help_text="If the workbook has several.")
    hidden_rows = _build_mode_field(HiddenMode, "Whether to read a sheet's hidden rows.")
    hidden_columns = _build_mode_field(HiddenMode, "Whether to include or skip a workbook's hidden columns.")
    percent = _build_mode_field(PercentMode, "Whether 15% is 0.15 (fraction) or 15 (number).")
    precision = _build_mode_field(Precision, "Which value to read if a cell's format rounds it.")

    def __init__(self, customer_scope: list[int] | None, *data: Any) -> None:
        super().__init__(*data)
        accounts = Account.objects.filter(enabled=True)
        if customer_scope is not None:
            accounts = accounts.filter(customer__in=customer_scope)
        bot_lists = Authorization.objects.filter(accounts__in=accounts, enabled=True).values_list("bots", flat=True)
        bots = sorted({name for bot_list in bot_lists.distinct() for name in bot_list})
        account_names = accounts.order_by("name").values_list("name", flat=True)
        for field_name, choices in (("bot", bots), ("account", ["", *account_names])):
            self.fields[field_name].choices = [(choice, choice) for choice in choices]  # type: ignore[attr-defined]
        for field in self.fields.values():
            field.widget.attrs["class"] = "c-input"

    def clean_file(self) -> Any:
        if self.cleaned_data["file"].size > MAX_UPLOAD_BYTES:
            raise forms.ValidationError("The file is over 50 MB. Split it, or use `botplatform submit`.")
        return self.cleaned_data["file"]


def upload_file(request: HttpRequest) -> HttpResponse:
    view_helpers.require_permission(request, permissions.SUBMIT_JOBS)
    customer_scope = permissions.get_customer_scope(request.user)
    form = UploadForm(customer_scope, *((request.POST, request.FILES) if request.method == "POST" else ()))
    report, error_message = None, ""
    if form.is_valid():
        try:
            report = _submit_upload(request, dict(form.cleaned_data), customer_scope)
        except BotplatformError as error:
            error_message = str(error)
    status = 400 if error_message or form.errors else 200
    return view_helpers.render_page(
        request, "upload", "Submit a file", status, form=form, report=report, error_message=error_message
    )


def _submit_upload(
    request: HttpRequest, form_values: dict[str, Any], customer_scope: list[int] | None
) -> JobImportReport:
    file, bot = form_values.pop("file"), find_newest_definition(form_values.pop("bot"))
    ignored_columns, columns, rows = (
        [*filter(None, form_values.pop(name).split(","))] for name in ("ignore_column", "column", "skip_row")
    )
    include_rows = [int(number) for number in form_values.pop("include_row").split(",") if number]
    options = ImportOptions(
        ignore_columns=ignored_columns,
        columns=columns,
        skip_rows=[*map(int, rows)],
        include_rows=include_rows,
        **form_values,
    )
    with tempfile.NamedTemporaryFile() as temporary_file:
        temporary_file.writelines(file.chunks())
        temporary_file.flush()
        return submit_file(
            bot,
            Path(temporary_file.name),
            options,
            actor=get_request_actor(request),
            customers=customer_scope,
            dry_run="dry_run" in request.POST,
            max_rows=MAX_UPLOAD_ROWS,
        )
