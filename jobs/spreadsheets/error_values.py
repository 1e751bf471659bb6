"""The text that a spreadsheet program writes to CSV for a formula error, in the language of its interface."""

import re

# A pattern such as `#\w+!` would also match ordinary text, such as `#SALE!`.
_ERROR_VALUES_BY_LANGUAGE = {
    "en": "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR! #FIELD! #BLOCKED! #UNKNOWN!",
    "cs": "#NENÍ_K_DISPOZICI #DĚLENÍ_NULOU! #HODNOTA! #ODKAZ! #NÁZEV? #ČÍSLO!",
    "da": "#I/T #DIVISION/0! #VÆRDI! #REFERENCE! #NAVN?",
    "de": "#NV #WERT! #BEZUG! #ZAHL! #ÜBERLAUF! #KALK!",
    "es": "#N/D #¡DIV/0! #¡VALOR! #¡REF! #¿NOMBRE? #¡NUM! #¡NULO! #¡DESBORDAMIENTO!",
    "fi": "#PUUTTUU! #JAKO/0! #ARVO! #VIITTAUS! #NIMI? #LUKU! #TYHJÄ!",
    "fr": "#VALEUR! #NOM? #NOMBRE! #NUL! #EPARS! #PROPAGATION!",
    "hu": "#HIÁNYZIK #ZÉRÓOSZTÓ! #ÉRTÉK! #HIV! #NÉV? #SZÁM! #NULLA!",
    "it": "#VALORE! #RIF! #NOME? #NULLO!",
    "nb": "#VERDI!",
    "nl": "#N/B #DEEL/0! #DELING.DOOR.0! #WAARDE! #VERW! #NAAM? #GETAL! #LEEG!",
    "pl": "#N/D! #DZIEL/0! #ARG! #ADR! #NAZWA? #LICZBA! #ZERO!",
    "pt": "#VALOR! #NÚM! #NULO!",
    "ru": "#Н/Д #ДЕЛ/0! #ЗНАЧ! #ССЫЛКА! #ИМЯ? #ЧИСЛО! #ПУСТО!",  # noqa: RUF001
    "sv": "#SAKNAS! #VÄRDEFEL! #REFERENS! #NAMN? #OGILTIGT! #SKÄRNING!",
    "tr": "#YOK #SAYI/0! #DEĞER! #BAŞV! #AD? #SAYI! #BOŞ!",
}
_ERROR_VALUES = frozenset(" ".join(_ERROR_VALUES_BY_LANGUAGE.values()).split())
# LibreOffice's numbered errors, and the fill of a cell whose value cannot be displayed.
_ERROR_PATTERN = re.compile(r"(?:Err|Fehler|Fout)\s?:5[0-4]\d|#{5,}")


def is_error_value(text: str) -> bool:
    text = text.strip()
    return text in _ERROR_VALUES or bool(_ERROR_PATTERN.fullmatch(text))
