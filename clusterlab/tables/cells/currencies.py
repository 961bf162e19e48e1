"""Recognize currency signs, abbreviations and codes beside amounts."""

import pyarrow as pa
import pyarrow.compute as pc

CURRENCY_SIGNS = "$€£¥₹₩₽₺₪฿₫₦₱₴¢"
_CODES_BY_SYMBOL = {
    "$": "USD CAD AUD NZD HKD SGD MXN BRL",
    "US$": "USD",
    "CA$": "CAD",
    "C$": "CAD",
    "AU$": "AUD",
    "A$": "AUD",
    "NZ$": "NZD",
    "HK$": "HKD",
    "S$": "SGD",
    "R$": "BRL",
    "€": "EUR",
    "£": "GBP",
    "¥": "JPY CNY",
    "円": "JPY",
    "元": "CNY",
    "RMB": "CNY",
    "₹": "INR",
    "Rs": "INR",
    "₩": "KRW",
    "원": "KRW",
    "₽": "RUB",
    "р": "RUB",
    "руб": "RUB",
    "₴": "UAH",
    "грн": "UAH",
    "лв": "BGN",
    "₺": "TRY",
    "TL": "TRY",
    "kr": "SEK NOK DKK",
    "zł": "PLN",
    "Kč": "CZK",
    "Ft": "HUF",
    "lei": "RON",
    "Fr": "CHF",
}
"""The ISO 4217 codes that each symbol may denote. Any other symbol denotes only itself."""
_CODE_PATTERN = (
    "USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN"
    "|(?-i:NZD|HKD|SGD|MXN|BRL|CNY|RMB|KRW|RUB|UAH|BGN|CZK|HUF|RON|ZAR|AED)"
)
_SIGN_PATTERN = rf"(?:US|AU|NZ|HK|CA|[ACRS])?[{CURRENCY_SIGNS}]|{_CODE_PATTERN}"
CURRENCY_PREFIX_PATTERN = rf"{_SIGN_PATTERN}|(?:kr|Rs|(?-i:Fr))(?:\.|\pZ)"
CURRENCY_SUFFIX_PATTERN = (
    rf"{_SIGN_PATTERN}|(?:kr|zł|Kč|руб|р|грн|лв|lei|(?-i:Ft|TL|Fr))\.?|[円元원]"
)


def find_conflicting_currencies(amounts: pa.Array) -> list[str]:
    """Return the currency symbols in `amounts`, or [] if all of them can denote one currency."""
    pattern = rf"(?i)(?P<symbol>{CURRENCY_SUFFIX_PATTERN}|{CURRENCY_PREFIX_PATTERN})"
    matches = pc.struct_field(pc.extract_regex(amounts, pattern), "symbol").drop_null()
    symbols = sorted({symbol.strip().rstrip(".") for symbol in pc.unique(matches).to_pylist()})
    codes = {symbol.upper(): symbol_codes for symbol, symbol_codes in _CODES_BY_SYMBOL.items()}
    code_sets = [set(codes.get(symbol.upper(), symbol.upper()).split()) for symbol in symbols]
    return symbols if code_sets and not set.intersection(*code_sets) else []
